"""The examples in the docs run as they are written."""


def test_command_line(run_examples, tmp_path):
    assert "shade_effect" in run_examples("command-line.md")
    assert (tmp_path / "predictions/chain_4.csv").exists()


def test_python(run_examples):
    assert "(4, 1000, 50)" in run_examples("python.md")


def test_gpu(run_examples, tmp_path):
    run_examples("gpu.md")
    assert "stanchion_device = opencl" in (tmp_path / "fit/chain_1.csv").read_text()


def test_finite_elements(run_examples):
    assert "[19.7 49.4 49.4 79. ]" in run_examples("fem.md")


def test_pdes(run_examples):
    assert "[0.2 0.5]" in run_examples("pde.md")


def test_mesh_files(run_examples, tmp_path):
    run_examples("mesh-files.md")
    assert (tmp_path / "results/disk_000002.vtu").exists()
