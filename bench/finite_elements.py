"""Times three large finite-element problems from the creation of the mesh to the solution, beside DOLFINx.

    PYTHONPATH=build/release/python build/venv/bin/python bench/finite_elements.py --dolfinx build/dolfinx

Each run is a process of its own, with one thread. On the CPU the time is processor time, and otherwise wall time.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

# Cells along an edge, degree, and the work of the load at that size.
CASES = {
    "poisson-p1": (99, 1, 2.015614448e-02),
    "poisson-p2": (50, 2, 2.016846614e-02),
    "elasticity": (54, 1, 1.535179515e00),
    "unstructured": (0, 1, None),
}
BOOMERAMG = {
    "pc_type": "hypre",
    "pc_hypre_boomeramg_coarsen_type": "HMIS",
    "pc_hypre_boomeramg_interp_type": "ext+i",
    "pc_hypre_boomeramg_agg_nl": 1,
}


def attach_rigid_body_modes(matrix: Any, points: Any) -> None:
    from petsc4py import PETSc

    coordinates = PETSc.Vec().createWithArray(points.ravel(), bsize=3)
    matrix.setNearNullSpace(PETSc.NullSpace().createRigidBody(coordinates))


def run(case: str, options: argparse.Namespace) -> dict[str, Any]:
    import basix.ufl
    import ufl

    elastic = case == "elasticity"
    solver: dict[str, Any] = {"ksp_type": "cg", "ksp_rtol": 1e-8}
    fem: Any
    mesh: Any
    if options.peer:
        import dolfinx.fem.petsc
        from mpi4py import MPI

        fem, mesh, problems, comm, placement = dolfinx.fem, dolfinx.mesh, dolfinx.fem.petsc, MPI.COMM_WORLD, {}
        solver |= {"ksp_norm_type": "unpreconditioned"} | ({"pc_type": "gamg"} if elastic else BOOMERAMG)
    else:
        from stanchion import fem, mesh

        problems, comm, placement = fem, None, {"device": options.device, "threads": options.threads}
        mesh.create_unit_interval(None, 1, **placement)  # Starts the driver.
    clock = time.process_time if options.device == "cpu" else time.perf_counter
    n, degree, _ = CASES[case]
    arrays = None if n else dict(np.load(options.mesh))

    start = clock()
    if arrays:
        coordinates = ufl.Mesh(basix.ufl.element("Lagrange", "tetrahedron", 1, shape=(3,)))
        domain = mesh.create_mesh(comm, arrays["cells"], coordinates, arrays["points"], **placement)
    else:
        domain = mesh.create_unit_cube(comm, *[round(n * options.scale)] * 3, **placement)
    V = fem.functionspace(domain, ("Lagrange", degree, (3,)) if elastic else ("Lagrange", degree))
    u, v = ufl.TrialFunction(V), ufl.TestFunction(V)
    if elastic:
        facets = mesh.locate_entities_boundary(domain, 2, lambda x: np.isclose(x[0], 0))
        stress = ufl.sym(ufl.grad(u)) / 1.3 + 0.3 / 0.52 * ufl.div(u) * ufl.Identity(3)
        a, L = ufl.inner(stress, ufl.sym(ufl.grad(v))) * ufl.dx, -v[2] * ufl.dx
    else:
        domain.topology.create_connectivity(2, 3)
        facets = mesh.exterior_facet_indices(domain.topology)
        a, L = ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx, v * ufl.dx
    bc = fem.dirichletbc(np.zeros(V.value_shape), fem.locate_dofs_topological(V, 2, facets), V)
    problem = problems.LinearProblem(a, L, bcs=[bc], petsc_options=solver, petsc_options_prefix="bench")
    if elastic and options.peer:
        attach_rigid_body_modes(problem.A, V.tabulate_dof_coordinates())
    uh = problem.solve()
    dofs = uh.x.array.size
    seconds = clock() - start

    return {
        "dofs": dofs,
        "seconds": seconds,
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "iterations": problem.solver.getIterationNumber(),
        "work": fem.assemble_scalar(fem.form(ufl.action(L, uh))),
    }


def write_gmsh_mesh(path: Path, size: float) -> None:
    import gmsh

    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    gmsh.model.occ.addBox(0, 0, 0, 1, 1, 1)
    gmsh.model.occ.synchronize()
    for name, value in (("MeshSizeMin", size), ("MeshSizeMax", size), ("Algorithm3D", 10)):
        gmsh.option.setNumber(f"Mesh.{name}", value)
    gmsh.model.mesh.generate(3)
    tags, points, _ = gmsh.model.mesh.getNodes()
    cells = gmsh.model.mesh.getElementsByType(4)[1].astype(np.int64) - 1
    np.savez(path, points=points.reshape(-1, 3)[np.argsort(tags)], cells=cells.reshape(-1, 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES)[:3], help=f"among {', '.join(CASES)}")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="of the cells along an edge")
    parser.add_argument("--dolfinx", metavar="PREFIX", type=Path, help="what `make dolfinx` installs")
    parser.add_argument("--mesh", type=Path, default=Path("build/unstructured.npz"), help="made by Gmsh if missing")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(run(options.cases[0], options)))
        return
    if "unstructured" in options.cases and not options.mesh.exists():
        write_gmsh_mesh(options.mesh, 0.014 / options.scale)

    shared = [f"--threads={options.threads}", f"--scale={options.scale}", f"--mesh={options.mesh}"]
    own = [sys.executable, __file__, f"--device={options.device}"]
    runs = {"Stanchion, empty cache": own, "Stanchion": own}
    if options.dolfinx:
        runs["DOLFINx"] = ["micromamba", "run", f"--prefix={options.dolfinx.resolve()}", "python", __file__, "--peer"]
    print("| Case | Program | Unknowns | Seconds | Peak MiB | Iterations | Work of the load |\n" + "|---" * 7 + "|")
    for case in options.cases:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {
                "STANCHION_CACHE_DIR": cache,
                "OMP_NUM_THREADS": "1",
                "OPENBLAS_NUM_THREADS": "1",
            }
            for name, command in runs.items():
                done = subprocess.run(
                    [*command, case, "--child", *shared], env=environment, stdout=subprocess.PIPE, check=True
                )
                r = json.loads(done.stdout)
                print(
                    f"| {case} | {name} | {r['dofs']:,} | {r['seconds']:.2f} | {r['memory']:,} | {r['iterations']} "
                    f"| {r['work']:.9e} |",
                    flush=True,
                )
                wanted = CASES[case][2]
                if wanted and options.scale == 1 and abs(r["work"] / wanted - 1) > 1e-7:
                    sys.exit(f"The work should be {wanted:.9e}.")


if __name__ == "__main__":
    main()
