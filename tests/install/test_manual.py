"""The man page says what --help says. VOXWARP_UPDATE_DOCS=1 rewrites its list of commands."""

import os
import re

from steps import SOURCE, commands, help_text, run

PAGE = SOURCE / "packaging/voxwarp.1.in"
# The names, what they take, and the text, which follows a long entry on the next line.
ENTRY = re.compile(
    r"^  (\S+)(?: (\S+(?: MOVING)?))??(?: \.\.\.| x \d)?( REQUIRED)?(?: (?:Needs|Excludes):(?: -\S+)+)*"
    r"(?:\s{2,}|(?<=^.{29}) )(.*)",
    re.MULTILINE,
)


def command_section(command: str) -> str:
    text = help_text(command)
    entries = ENTRY.findall(text)
    assert len(entries) == len(re.findall(r"^  \S", text, re.MULTILINE))
    operands = [names for names, *_ in entries if not names.startswith("-")]
    lines = [" ".join([".SS voxwarp", command, *operands]), text.splitlines()[0] + "."]
    for names, kind, required, about in entries:
        if names != "-h,--help":
            value = rf" \fI{kind}\fR" if kind and names not in operands else ""
            lines += [".TP", rf"\fB{names.replace(',', ', ')}\fR{value}"]
            lines.append(about + (". Required." if required else "."))
    return re.sub(r"(?<![a-zA-Z])-|(?<=[a-z])-(?=\S*\\fR)", r"\\-", "\n".join(lines)) + "\n"


def test_the_commands_are_those_of_the_program():
    before, listed, after = re.fullmatch(
        r'(.*\.\\" Begin[^\n]*\n)(.*)(\.\\" End\n.*)', PAGE.read_text(), re.DOTALL
    ).groups()
    expected = "".join(command_section(command) for command in commands())
    if os.environ.get("VOXWARP_UPDATE_DOCS") == "1":
        PAGE.write_text(before + expected + after)
    else:
        assert listed == expected, "VOXWARP_UPDATE_DOCS=1 rewrites the page"


def test_the_installed_page_renders_without_warnings(tree):
    page = tree / "share/man/man1/voxwarp.1"
    assert run("groff", "-man", "-ww", "-z", page) == ""
    version = run(tree / "bin/voxwarp", "--version").strip()
    assert version in run("groff", "-man", "-Tascii", "-P-cbou", page)
