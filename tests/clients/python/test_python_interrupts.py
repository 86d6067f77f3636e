"""Ctrl-C and progress, in a terminal and in a notebook. Each test waits for output, never for a time."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

from jupyter_client.manager import KernelManager

# Each draw takes a moment, so the run lasts for hours. It prints once a chain has left warm-up.
ENDLESS = '''
import stanchion
model = stanchion.Model(code="""
  parameters { real x; } model { x ~ normal(0, 1); }
  generated quantities { real y = 0; for (n in 1:100000) y += normal_rng(0, 1); print("drawn"); }""")
options = dict(chains=2, warmup=20, seed=1, threads=1, check=False)
'''
START = "model.sample(draws=10**7, **options)"
CHECK = """
kept = model.interrupted.fit
again = model.sample(draws=kept.table.shape[1], **options)
assert kept.table.size and (kept.table == again.table[kept.ids - 1]).all()
print("the same draws")
"""


def read_until(descriptor, *wanted):
    text = b""
    with suppress(OSError):  # The terminal has closed.
        while not all(piece in text for piece in wanted) and (more := os.read(descriptor, 65536)):
            text += more
    assert all(piece in text for piece in wanted), text.decode()[-2000:]


def interrupt(script, before, after):
    ours, theirs = pty.openpty()
    # A test run in the background may inherit an ignored SIGINT.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + script
    with subprocess.Popen([sys.executable, "-c", script], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            read_until(ours, *before)
            process.send_signal(signal.SIGINT)
            read_until(ours, *after)
            return process.wait(300)
        finally:
            process.kill()
            os.close(ours)


def test_terminal_shows_bars_and_keeps_the_draws():
    script = (
        f"{ENDLESS}\ntry:\n  {START}\nexcept KeyboardInterrupt as stop:\n  assert stop is model.interrupted\n{CHECK}"
    )
    assert interrupt(script, [b"Chain 2", b"\x1b[J", b"drawn\r\ndrawn"], [b"the same draws"]) == 0


def test_an_endless_loop_can_be_left():
    script = """
import stanchion
try:
  stanchion.Model(code='transformed data { real x = 0; print("looping"); while (x < 2) x = uniform_rng(0, 1); }')
except KeyboardInterrupt:
  print("left", stanchion.Program(code="functions { int one() { return 1; } }").functions.one())
"""
    assert interrupt(script, [b"looping"], [b"left 1"]) == 0


def test_exit_while_daemon_threads_work():
    script = """
import threading, stanchion
model = stanchion.Model(code="parameters { real x; } model { x ~ normal(0, 1); }")
started = threading.Barrier(3)
def repeat(work):
  work()
  started.wait()
  while True: work()
for work in (lambda: model.log_density([0]), lambda: model.sample(progress=False, check=False)):
  threading.Thread(target=repeat, args=[work], daemon=True).start()
started.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")


def test_notebook_shows_bars_and_keeps_the_draws(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    manager = KernelManager(transport="ipc", ip="kernel", connection_file="kernel.json")
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(300)
        seen = set()

        def watch(message):
            content, ready = message["content"], {"display_data", "update_display_data", "drawn"}
            was_ready = ready <= seen
            if "Chain 2" in content.get("data", {}).get("text/plain", ""):
                seen.add(message["msg_type"])
            seen.update(word for word in ("drawn", "the same draws") if word in content.get("text", ""))
            if ready <= seen and not was_ready:
                manager.interrupt_kernel()

        reply = client.execute_interactive(ENDLESS + START, output_hook=watch, timeout=300, stop_on_error=False)
        assert reply["content"]["ename"] == "Interrupted"
        assert client.execute_interactive(CHECK, output_hook=watch, timeout=300)["content"]["status"] == "ok"
        assert "the same draws" in seen
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
