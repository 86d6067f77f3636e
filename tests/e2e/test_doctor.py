"""Faults of drivers and machines, staged with mock libraries under a mock system root."""

import json
import re

import numpy as np
import pytest
from mock_machine import POCL

pytest_plugins = ["mock_machine"]

PROGRAM = """
data { int N; vector[N] x; array[N] int y; }
parameters { real a; real b; }
model { a ~ normal(0, 2); b ~ normal(0, 2); y ~ bernoulli_logit(a + b * x); }
"""
DATA = {"N": 500, "x": np.sin(np.arange(500)), "y": np.arange(500) % 3 // 2}

CARD = {"sys/bus/pci/devices/0/vendor": "0x10de\n", "sys/bus/pci/devices/0/class": "0x030000\n"}
SOUND = {**CARD, "sys/bus/pci/devices/0/class": "0x040300\n"}
MODULE = {**CARD, "proc/driver/nvidia/version": "NVRM version: 460.32.03\n"}
RUNNING = {**MODULE, "dev/nvidiactl": ""}
DOCKER = {".dockerenv": ""}
WSL = {"proc/sys/kernel/osrelease": "5.15.1-microsoft-standard-WSL2\n"}
WSL_GPU = {**WSL, "dev/dxg": "", "usr/lib/wsl/lib/libcuda.so.1": ""}
CUDA = "usr/lib/libcuda.so.1"
OPENCL = "usr/lib/libOpenCL.so.1"
ICD = "etc/OpenCL/vendors/a.icd"


def doctor(stanchion, status=0):
    report = json.loads(stanchion.run("doctor", "--json", status=status).stdout)
    return {device["id"]: device for device in report["devices"]}, [warning["code"] for warning in report["warnings"]]


DRIVER = {CUDA: "@driver"}
LOADER = {OPENCL: "@driver"}
WITH_POCL = {"OCL_ICD_VENDORS": POCL}
FAULTS = [
    ("cuda", "no_card", "no NVIDIA card", {}, {}),
    ("cuda", "no_card", "no NVIDIA card", SOUND | DOCKER, {}),
    ("cuda", "no_card", "no NVIDIA card", DRIVER, {"MOCK_INIT": 100, "CUDA_VISIBLE_DEVICES": 0}),
    ("cuda", "no_driver", "not installed", CARD, {}),
    ("cuda", "no_kernel_module", "not loaded", CARD | DRIVER, {"MOCK_INIT": 100}),
    ("cuda", "stub_library", "stub", RUNNING | DRIVER, {"MOCK_INIT": 34, "MOCK_VERSION": 0}),
    ("cuda", "driver_too_old", "CUDA 10.2", RUNNING | {CUDA: "@partial"}, {"MOCK_VERSION": 10020}),
    ("cuda", "driver_mismatch", "460.32.03", RUNNING | DRIVER, {"MOCK_INIT": 803}),
    ("cuda", "driver_mismatch", "newer than the kernel module", RUNNING | DRIVER, {"MOCK_INIT": 804}),
    ("cuda", "container", "without the GPU", MODULE | DOCKER, {}),
    ("cuda", "container", "without the GPU", MODULE | DOCKER | DRIVER, {"MOCK_INIT": 100}),
    ("cuda", "container", "not the host's driver", RUNNING | DOCKER, {}),
    ("cuda", "hidden_devices", "is ''", RUNNING | DRIVER, {"MOCK_INIT": 100, "CUDA_VISIBLE_DEVICES": ""}),
    ("cuda", "hidden_devices", "is '7'", RUNNING | DRIVER, {"MOCK_COUNT": 0, "CUDA_VISIBLE_DEVICES": 7}),
    ("cuda", "wsl", "/dev/dxg", WSL, {}),
    ("cuda", "wsl", "no NVIDIA driver", WSL | {"dev/dxg": ""}, {}),
    ("cuda", "wsl", "library path", WSL_GPU, {}),
    ("cuda", "wsl", "from Windows", WSL_GPU | DRIVER, {"MOCK_INIT": 100}),
    ("cuda", "cannot_load", "could not be loaded", RUNNING | {CUDA: "damaged"}, {}),
    ("cuda", "cannot_load", "libgone.so", RUNNING | {CUDA: "@needy"}, {}),
    ("cuda", "driver_failed", "has no symbol", RUNNING | {CUDA: "@partial"}, {}),
    ("cuda", "driver_failed", "the mock's reason (code 999)", RUNNING | DRIVER, {"MOCK_INIT": 999}),
    ("cuda:0", "card_too_old", "3.0", RUNNING | DRIVER, {"MOCK_CAPABILITY": 30}),
    ("opencl", "no_opencl_loader", "libOpenCL.so.1", {}, {}),
    ("opencl", "cannot_load", "libgone.so", {OPENCL: "@needy"}, {}),
    ("opencl", "no_icd", "no .icd file", LOADER, {}),
    ("opencl", "stale_icd", "libremoved.so", LOADER | {ICD: "libremoved.so\n"}, {}),
    ("opencl", "no_opencl_device", "finds a device", LOADER | {ICD: "liba.so", "usr/lib/liba.so": "@partial"}, {}),
    ("opencl:0", "no_float64", "float64", LOADER, {"MOCK_NO_FLOAT64": 1, **WITH_POCL}),
    ("opencl:0", "driver_too_old", "OpenCL 1.1", LOADER, {"MOCK_OPENCL_VERSION": "OpenCL 1.1 x", **WITH_POCL}),
]


@pytest.mark.parametrize(("name", "code", "words", "files", "variables"), FAULTS, ids=[case[1] for case in FAULTS])
def test_each_fault_has_its_own_cause_and_fix(stanchion, machine, name, code, words, files, variables):
    machine(files, **variables)
    devices, _ = doctor(stanchion)
    fault = devices[name]["fault"]
    assert fault["code"] == code
    assert words in fault["cause"]
    assert ("too old" in fault["cause"]) == (code == "driver_too_old")
    assert devices["cpu"]["gradient_error"] < 1e-12
    message = stanchion.fail("sample", *stanchion.inputs(PROGRAM, DATA), "--device", name)
    assert f"{fault['cause']}\nFix: {fault['fix']}" in message


def test_a_working_device_is_checked_and_measured(stanchion):
    report = stanchion.run("doctor").stdout
    assert re.search(r"opencl:0 .*GiB\n +driver: OpenCL.*\n +limits: .*\n +float64: .*\n +gradient: correct", report)


def test_a_device_that_computes_wrongly_fails(stanchion, machine):
    machine(RUNNING | DRIVER | {ICD: "libremoved.so"})
    devices, warnings = doctor(stanchion, status=1)
    card = devices["cuda:0"]
    assert card["fault"]["code"] == "wrong_gradient"
    assert not card["usable"]
    assert (card["memory"], card["units"], card["watchdog"]) == (8 << 30, 20, True)
    assert card["driver"] == "CUDA 11.2, compute capability 6.1"
    assert warnings == ["stale_icd", "no_cublas"]


def test_a_device_that_cannot_run_fails(stanchion, machine):
    libraries = {"usr/lib/libcublas.so.11": "@partial", "usr/lib/libcusolver.so.11": "@partial"}
    machine(RUNNING | DRIVER | libraries, MOCK_SYNCHRONIZE=719)
    devices, warnings = doctor(stanchion, status=1)
    assert devices["cuda:0"]["fault"]["code"] == "device_failed"
    assert "the mock's reason (code 719)" in devices["cuda:0"]["fault"]["cause"]
    assert warnings == []


@pytest.mark.parametrize("registered", [False, True])
def test_nvidias_opencl_library_needs_no_icd_file(stanchion, machine, registered):
    icd = {ICD: POCL.read_text()} if registered else {}
    machine(LOADER | icd | {"usr/lib/libnvidia-opencl.so.1": "@pocl"})
    devices, _ = doctor(stanchion)
    assert list(devices) == ["cpu", "cuda", "opencl:0"]
    assert devices["opencl:0"]["gradient_error"] < 1e-12
    assert devices["opencl:0"]["float64_flops"] > 0


def test_a_gaming_card_is_advised_to_mix(stanchion, machine):
    machine(RUNNING | DRIVER)
    advice = doctor(stanchion, status=1)[0]["cuda:0"]["advice"]
    assert (advice["code"], advice["cause"]) == ("slow_float64", "cuda:0 is 32 times slower in float64 than in float32")
    assert "--precision mixed" in advice["fix"]


def test_a_device_without_float64_works_in_mixed_precision(stanchion, machine):
    machine(LOADER, MOCK_NO_FLOAT64=1, POCL_MAX_PTHREAD_COUNT=2, **WITH_POCL)
    card = doctor(stanchion)[0]["opencl:0"]
    assert 1e-12 < card["gradient_error"] < 1e-6
    assert card["float64_flops"] is None
    assert card["float32_flops"] > 0

    stanchion.environment["STANCHION_DUMP"] = "kernels"
    options = ["--warmup", 100, "--draws", 100]
    fit = stanchion.sample(PROGRAM, DATA, *options, "--precision", "mixed", device="opencl")
    source = fit.stderr[fit.stderr.index("#pragma") :]
    assert "__kernel" in source
    assert not re.search("double|fp64", source)
    assert "Mixed precision passes" in source
    exact = stanchion.sample(PROGRAM, DATA)
    for name in ("a", "b"):
        assert abs(fit[name].mean() - exact[name].mean()) < 0.3 * exact[name].std()


def test_float32_kernels_have_no_float64_in_their_ptx(stanchion, machine):
    machine(RUNNING | DRIVER, STANCHION_DUMP="kernels")
    inputs = stanchion.inputs(PROGRAM, DATA)
    code = stanchion.run("explain", *inputs, "--device", "cuda", "--precision", "mixed").stderr
    kernels = [kernel for kernel in code.split(".entry ") if re.match(r"kernel_\d+_float32", kernel)]
    assert any("fma.rn.f32" in kernel for kernel in kernels)
    assert not any(".f64" in kernel for kernel in kernels)


def test_a_gtx_1080_gets_old_ptx(stanchion, machine):
    machine(RUNNING | DRIVER, STANCHION_DUMP="kernels")
    at = stanchion.write("at.json", [[0, 0]])
    code = stanchion.run("log-prob", *stanchion.inputs(PROGRAM, DATA), "--at", at, "--device", "cuda").stderr
    assert ".version 4.0\n.target sm_50" in code


@pytest.mark.parametrize("name", ["opencl:0", "opencl:0,1"])
def test_a_lost_device_keeps_the_draws_so_far(stanchion, machine, name):
    machine(LOADER, POCL_DEVICES="pthread pthread", **WITH_POCL)
    options = ["--chains", 2, "--warmup", 20, "--draws", 500]
    whole = stanchion.sample(PROGRAM, DATA, *options, device=name)
    stanchion.environment["MOCK_LOST_AFTER"] = "500"
    inputs = stanchion.inputs(PROGRAM, DATA)
    message = stanchion.fail("sample", *inputs, *options, "--device", name, "--seed", 1, "--output", "lost")
    assert "OpenCL could not finish its work" in message
    for chain in range(2):
        lines = (stanchion.folder / f"lost/chain_{chain + 1}.csv").read_text().splitlines()
        rows = np.array([line.split(",") for line in lines if not line.startswith("#")][1:], dtype=float)
        assert 0 < len(rows) < 500
        np.testing.assert_array_equal(rows, whole.draws[chain, : len(rows)])


@pytest.mark.parametrize("chains", [1, 5])
def test_two_devices_give_the_draws_of_one(stanchion, machine, chains):
    machine(LOADER, POCL_DEVICES="pthread pthread", **WITH_POCL)
    options = ["--chains", chains, "--warmup", 30, "--draws", 20]
    two = stanchion.sample(PROGRAM, DATA, *options, device="opencl:0,1")
    assert "Device opencl:0,1" in two.stderr
    np.testing.assert_array_equal(two.draws, stanchion.sample(PROGRAM, DATA, *options, device="opencl:0").draws)


@pytest.mark.parametrize(
    ("name", "words"),
    [("opencl:0,0", "twice"), ("opencl:0,", "no device"), ("opencl:0,99", "opencl:99"), ("cpu,cuda", "no device")],
)
def test_a_bad_list_of_devices_is_refused(stanchion, name, words):
    assert words in stanchion.fail("sample", *stanchion.inputs(PROGRAM, DATA), "--device", name)
