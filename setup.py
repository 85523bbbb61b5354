"""Compiles the hot modules with mypyc. Everything else about the build is in pyproject.toml."""

import os
import platform
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from mypyc.build import mypycify
from setuptools import Extension, setup

SOURCE = Path("src/cornhill")

# Never list a module that defines msgspec types: mypyc erases their constraints silently.
HOT = [
    "core/**/*.py",
    "feeds/books/*.py",
    "feeds/decimals.py",
    "feeds/events.py",
    "wire/**/*.py",
    "model/checksum.py",
    "model/codec.py",
    "model/commanding.py",
    "model/contracts.py",
    "model/errors.py",
    "model/events.py",
    "model/json_writer.py",
    "model/ledger.py",
    "model/margin_news.py",
    "model/market.py",
    "model/message.py",
    "model/numbers.py",
    "model/orders.py",
    "model/reporting.py",
    "model/reservations.py",
    "model/terms.py",
    "model/times.py",
    "model/writing.py",
    "access/rates.py",
    "gateway/desk.py",
    "gateway/fix/orders.py",
    "gateway/fix/requests.py",
    "gateway/messages.py",
    "gateway/websocket/operations.py",
    "gateway/websocket/sockets.py",
    "journal/fold.py",
    "marketdata/*.py",
    "store/arrays.py",
    "pricing/black_scholes.py",
    "pricing/elementary.py",
    "pricing/implied.py",
    "pricing/inputs.py",
    "pricing/routing.py",
    "store/catalog.py",
    "store/charts.py",
    "store/rendering.py",
    "store/rows.py",
    "store/runs.py",
    "venue/private_news.py",
    "venue/committer.py",
    "venue/derivatives/margin_queries.py",
    "venue/exchange.py",
    "venue/exposure.py",
    "venue/monitor.py",
    "venue/publisher.py",
    "venue/queries.py",
    "venue/recovery.py",
    "venue/replica.py",
    "venue/sequencer.py",
    "venue/timekeeper.py",
    "venue/turns.py",
]
MODULE_BODY = re.compile(r"^char CPyDef_\w+__top_level__\(void\) \{", re.MULTILINE)


def compiled_modules() -> list[Extension]:
    """Without a C compiler the same source runs interpreted, and start-up says so."""
    if not shutil.which(os.environ.get("CC", sysconfig.get_config_var("CC")).split()[0]):
        return []
    stale = [pattern for pattern in HOT if not any(SOURCE.glob(pattern))]
    if stale:
        sys.exit(f"HOT names {stale}, which match no file.")
    paths = {path for pattern in HOT for path in SOURCE.glob(pattern) if path.stem != "__init__"}
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--config-file="]
    modules = mypycify([*options, *sorted(map(str, paths))], debug_level="0", group_name="cornhill")
    for module in modules:
        # Lets the C compiler inline calls between our own functions, and call Python's directly.
        flags = ["-fvisibility=hidden", "-fno-plt"]
        # Generated code needs no warnings, and looking for this one takes longer than compiling.
        flags += ["-w", "-Wno-misleading-indentation"]
        if platform.system() == "Linux":
            flags.append("-flto=auto")  # spreads the one large file over every core
        module.extra_compile_args = [*module.extra_compile_args, *flags]
        module.extra_link_args = [*module.extra_link_args, "-O3", "-g0", *flags]
        module.sources = [hurried(Path(source)) for source in module.sources]
    return modules


def hurried(source: Path) -> str:
    """A copy that leaves modules' bodies unoptimised. They run once, yet are a third of it."""
    text = source.read_text()
    marked = MODULE_BODY.sub(r'__attribute__((optimize("O0"))) \g<0>', text)
    if marked == text:
        return str(source)
    copy = source.with_suffix(".hurried.c")
    if not copy.exists() or copy.read_text() != marked:  # or an unchanged build would be redone
        copy.write_text(marked)
    return str(copy)


# An installer first asks for the metadata alone, which should not wait for mypyc.
is_only_asked = not {"egg_info", "dist_info"}.isdisjoint(sys.argv)
setup(ext_modules=[] if is_only_asked else compiled_modules())
