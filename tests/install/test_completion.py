"""Presses Tab in real shells, with the installed completions."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest
from steps import commands, help_text

# Each makes Ctrl-T insert every completion.
SETUP = {
    "bash": "source {share}/bash-completion/completions/voxwarp; bind '\"\\C-t\": insert-completions'",
    "zsh": "fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -u -D; bindkey -e; "
    "zle -C every complete-word _generic; bindkey '^T' every; "
    "zstyle ':completion:every:*' completer _all_matches _complete; zstyle ':completion:every:*' insert true",
}
START = {"bash": ["bash", "--norc", "--noprofile", "-i"], "zsh": ["zsh", "-f", "-i"]}


@pytest.fixture(scope="module", params=["bash", "zsh"])
def complete(request, tree, tmp_path_factory):
    """Gives the words that a shell offers for the end of a line."""
    home = tmp_path_factory.mktemp("shell")
    (home / "folder").mkdir()
    (home / "image one.mha").touch()
    terminal, far_end = pty.openpty()
    environment = {"PATH": f"{tree / 'bin'}:{os.environ['PATH']}", "HOME": str(home), "TERM": "xterm"}
    streams = {"stdin": far_end, "stdout": far_end, "stderr": far_end}
    shell = subprocess.Popen(
        START[request.param], cwd=home, env=environment, start_new_session=True, **streams
    )
    screen = ""

    def wait_for(pattern: str) -> re.Match:
        nonlocal screen
        while not (found := re.search(pattern, screen)):
            assert select.select([terminal], [], [], 60)[0], screen
            screen += os.read(terminal, 4096).decode()
        screen = screen[found.end() :]
        return found

    def type_keys(keys: str) -> None:
        wait_for("ready>")  # Keys that come before the prompt would not reach the line editor.
        os.write(terminal, keys.encode())

    def offered(line: str) -> set[str]:
        type_keys(f"{line}\x14\x01show \n")
        words = wait_for(r"BEGIN\t(.*)END")[1].split("\t")[:-1]
        return {word.rstrip("/") for word in words[line.count(" ") :]}

    setup = SETUP[request.param].format(share=shlex.quote(str(tree / "share")))
    show = r"""show() { printf '%s\t' BEGIN "$@"; echo END; }"""
    os.write(terminal, f"{setup}; {show}; PS1=ready'>'\n".encode())
    yield offered
    shell.kill()
    shell.wait()
    os.close(terminal)
    os.close(far_end)


def test_every_command_is_offered(complete):
    assert complete("voxwarp ") - {"--help", "--version"} == set(commands())
    assert complete("voxwarp reg") == {"register"}


def test_every_flag_is_offered(complete):
    for command in commands():
        names = ",".join(re.findall(r"^  (-\S+)", help_text(command), re.MULTILINE))
        assert complete(f"voxwarp {command} -") == set(names.split(","))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("register -fM", {"-fMask", "-fMask0"}),
        ("register --device ", {"auto", "cpu", "opencl"}),
        ("register -loglevel w", {"warning"}),
        ("register -out ", {"folder"}),
        ("register -f im", {"image one.mha"}),
        ("register -p a.txt -p im", {"image one.mha"}),
        ("transform -def ", {"all", "folder", "image one.mha"}),
        ("transform -jac ", {"all"}),
        ("convert im", {"image one.mha"}),
    ],
)
def test_values_suit_their_flag(complete, line, words):
    assert complete(f"voxwarp {line}") == words
