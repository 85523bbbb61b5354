"""Writes rejections.md from the catalog. Run it after changing `model/codes.py`."""

from pathlib import Path

from cornhill.model.codes import Code

PAGE = Path(__file__).with_suffix(".md")

INTRODUCTION = """\
# Rejections

Every refusal has one of these names as its `code`. Names and numbers never change, and are the same
on every protocol. A refusal changes nothing, but after `OutcomeUnknown` the request may have run.

`PYTHONPATH=src python docs/rejections.py` writes this page from `src/cornhill/model/codes.py`."""

SECTIONS = {  # by the first code of each
    Code.MALFORMED: "## Before the journal",
    Code.DUPLICATE_ORDER: "## Retries, amends and cancels",
    Code.CLIENT_SUSPENDED: "## The gate, in its order\n\nThe first failure decides.",
    Code.DUPLICATE_TRANSFER: "## Administration",
}
HEADER = "| Name | Number | HTTP | Meaning |\n|---|---|---|---|"


def page() -> str:
    lines = [INTRODUCTION]
    for code in Code:
        if code in SECTIONS:
            lines += ["", SECTIONS[code], "", HEADER]
        lines.append(f"| `{code}` | {code.number or ''} | {code.status} | {code.meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
