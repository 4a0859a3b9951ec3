"""Writes api.md from the docstrings. Run it after changing a public one."""

import inspect
import re
from pathlib import Path

import jitsne

MODULES = ["metrics", "plot", "anndata", "distributed", "losses"]
PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

These are all the public names. `jitsne --help` lists the command's flags.
`python docs/build_api.py` writes this page from the docstrings."""
# In these sections each line at the margin names something that indented lines explain.
LISTS = ("Parameters", "Attributes", "Returns", "Raises", "Yields")


def entry(text: str) -> str:
    head, *explanation = (line.strip() for line in text.splitlines())
    name, _, kind = head.partition(" : ")
    title = f"`{name}` ({kind})" if kind else name.replace("*", r"\*")
    return f"- {title}" + ": " * bool(explanation) + " ".join(explanation)


def markdown(docstring: str) -> str:
    summary, *parts = re.split(
        r"^(\w[\w ]*)\n-{3,}\n", docstring.replace("``", "`"), flags=re.M
    )
    blocks = [summary.strip()]
    for title, body in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if title in LISTS:
            body = "\n".join(map(entry, re.split(r"\n(?=\S)", body)))
        elif title == "Examples":
            body = f"```pycon\n{body}\n```"
        blocks += [f"**{title}**", body]
    return "\n\n".join(blocks)


def call_of(thing) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
        if parameter.name != "self"
    ]
    return f"{thing.__name__}{inspect.Signature(parameters)}"


def sections(name: str, thing, level: str = "###") -> list[str]:
    found = [f"{level} {name}", f"`{call_of(thing)}`", markdown(inspect.getdoc(thing))]
    for key, member in vars(thing).items() if inspect.isclass(thing) else ():
        if inspect.isfunction(member) and not key.startswith("_"):
            found += sections(f"{name}.{key}", member, "####")
    return found


def reference() -> str:
    blocks = [INTRODUCTION]
    for module in jitsne, *(getattr(jitsne, name) for name in MODULES):
        blocks.append(f"## {module.__name__}")
        for name in module.__all__:
            if not inspect.ismodule(thing := getattr(module, name)):
                blocks += sections(name, thing)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
