"""The examples in the docs run as they are written."""


def test_command_line(run_examples, tmp_path):
    assert "shade_effect" in run_examples("command-line.md")
    assert (tmp_path / "predictions/chain_4.csv").exists()
