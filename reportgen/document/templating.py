"""The sandbox in which all templates run, the built-in ones and the user's alike."""

import contextlib
import functools
import html
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from reportgen import formatting
from reportgen.document import TEMPLATES
from reportgen.errors import InputError, describe, suggest
from reportgen.record.tables import Row
from reportgen.views import vocabulary
from reportgen.views.view import View

_PLAIN = {"builtins", "jinja2", "markupsafe", "reportgen"}
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


class _Sandbox(ImmutableSandboxedEnvironment):
    """Views hold DataFrames, which can write files and evaluate text, so only plain objects show their attributes."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_plain = isinstance(obj, View | Row) or type(obj).__module__.partition(".")[0] in _PLAIN
        return is_plain and super().is_safe_attribute(obj, attr, value)


@functools.cache
def environment(own: Path | None, *, markdown: bool = False) -> jinja2.Environment:
    """A file in `own` replaces the built-in one of its name, which it can still extend as "reportgen/NAME"."""
    built_in = jinja2.FileSystemLoader(TEMPLATES)
    loaders = [built_in, jinja2.PrefixLoader({"reportgen": built_in})]
    sandbox = _Sandbox(
        loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(own), *loaders] if own else loaders),
        autoescape=not markdown,
        finalize=_as_markdown if markdown else _as_html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=markdown,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        bytecode_cache=_compiled_templates(markdown),
    )
    sandbox.filters.update(
        number=formatting.number,
        fixed=formatting.fixed,
        percent=formatting.percent,
        counted=formatting.count,
        metric=jinja2.pass_context(lambda context, metric: context["task"].title(metric)),
        listing=lambda names, most=6: Markup(formatting.listing((str(escape(name)) for name in names), most)),
        bold=_bold,
        breakable=_breakable,
        emphasise=_emphasise,
        upper_first=lambda text: text[:1].upper() + text[1:],
        long_date=_long_date,
    )
    sandbox.tests["finite"] = lambda value: value is not None and math.isfinite(value)
    sandbox.globals.update(supported_places=formatting.supported_places, least_width=_least_width)
    return sandbox


def _compiled_templates(markdown: bool) -> jinja2.BytecodeCache | None:
    """Compiling takes longer than rendering, so jinja2 keeps the results in a private temporary folder if it can.

    It tells them apart by their source alone, though the code also depends on this file, and differs for Markdown.
    """
    try:
        settings = zlib.crc32(Path(__file__).read_bytes())
        return jinja2.FileSystemBytecodeCache(pattern=f"reportgen-{settings:x}-{'md' if markdown else 'html'}-%s.cache")
    except (OSError, RuntimeError):
        return None


def check_templates(own: Path) -> None:
    """Refuse a folder that is missing, overrides nothing or holds a template that does not parse."""
    if not own.is_dir():
        raise InputError(f"There is no folder {own}. Name a folder that holds your own templates.")
    names, known = jinja2.FileSystemLoader(own).list_templates(), jinja2.FileSystemLoader(TEMPLATES).list_templates()
    known.remove("audit.toml")
    if not any(name in known or name.startswith(("sections/", "details/")) for name in names):
        raise InputError(
            f"No file in {own} has the name of a built-in template. {suggest(next(iter(names), ''), known)}"
        )
    with blaming(own):
        for name in names:
            if name.endswith(".j2"):
                sandbox = environment(own, markdown=name.endswith(".md.j2"))
                sandbox.get_template(name)
                _refuse_stray_blocks(sandbox, name)


def own_sections(own: Path | None) -> set[str]:
    """The user's templates that replace no built-in one, and so are free to show an analysis of theirs."""
    theirs = jinja2.FileSystemLoader(own).list_templates() if own else []
    return set(theirs) - set(jinja2.FileSystemLoader(TEMPLATES).list_templates())


def _refuse_stray_blocks(sandbox: jinja2.Environment, name: str) -> None:
    """jinja2 passes over a block that the extended template lacks, so a slip in its name would change nothing."""

    def lineage(name: str) -> Iterator[nodes.Template]:
        assert sandbox.loader
        yield (tree := sandbox.parse(sandbox.loader.get_source(sandbox, name)[0]))
        if (extends := tree.find(nodes.Extends)) and isinstance(extends.template, nodes.Const):
            yield from lineage(extends.template.value)

    own, *parents = lineage(name)
    known = [block.name for parent in parents for block in parent.find_all(nodes.Block)]
    for block in own.body if parents else ():
        if isinstance(block, nodes.Block) and block.name not in known:
            hint = suggest(block.name, dict.fromkeys(known)) if known else "It has none; replace the whole file."
            raise InputError(f"{name} sets the block {block.name!r}, which the template that it extends lacks. {hint}")


@contextlib.contextmanager
def blaming(own: Path | None) -> Iterator[None]:
    """With templates of the user's, whatever goes wrong in rendering is theirs to mend."""
    try:
        yield
    except Exception as error:
        if own is None or isinstance(error, InputError):
            raise
        place = f" in {error.name}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise InputError(f"The templates in {own} cannot be used{place}. {describe(error)}") from error


def plain_text(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", " ".join(markup.split())))


def _bold(name: Any) -> Markup:
    return Markup("<b>{}</b>").format(_breakable(name))


def _emphasise(text: str, names: Iterable[str], words: vocabulary.Vocabulary) -> Markup:
    """Plain text with each of `names` in bold, under its display name."""
    pieces = vocabulary.split_at_names(text, names)
    return Markup().join(_bold(words.name(piece)) if at % 2 else _breakable(piece) for at, piece in enumerate(pieces))


def _breakable(markup: str) -> Markup:
    """Lets a very long word break, which would otherwise run off the page."""

    def in_word(found: re.Match[str]) -> str:
        pieces = re.findall(r"(?:&#?\w+;|[^_]){1,16}_?|_", found[0])
        return "<wbr>".join(pieces) if len(html.unescape(found[0])) > 24 else found[0]

    return Markup(
        re.sub(r"<[^>]*>|[^<\s]{25,}", lambda found: found[0] if found[0][0] == "<" else in_word(found), escape(markup))
    )


def _least_width(table: str) -> float:
    """Roughly the ems that a table's markup needs, once every cell is wrapped to its longest word."""
    rows = (re.findall(r"<t[hd]\b(?![^>]*colspan)[^>]*>(.*?)</t[hd]>", row, re.DOTALL) for row in table.split("</tr>"))
    columns = (" ".join(cells) for cells in zip_longest(*rows, fillvalue=""))
    words = (html.unescape(re.sub(r"<[^>]*>", " ", column)) for column in columns)
    return sum(0.6 + 0.55 * max(map(len, re.split(r"[ \n]", column))) for column in words)


def _long_date(moment: str) -> str:
    date = datetime.fromisoformat(moment)
    return f"{date.day} {MONTHS[date.month - 1]} {date.year}"


def _as_html(value: Any) -> Any:
    """Text without control characters. Long markup, such as a figure, was cleaned piece by piece as it was built."""
    if isinstance(value, str) and not (isinstance(value, Markup) and len(value) > 10_000):
        return Markup(formatting.printable(value)) if isinstance(value, Markup) else formatting.printable(value)
    return value


def _as_markdown(value: Any) -> str:
    """Text that no ticket system will read as markup, a link or a mention. Bold in shared sentences stays bold."""
    if isinstance(value, Markup):
        pieces = re.split(r"</?b>", " ".join(value.split()))
        inert = (_as_markdown(html.unescape(re.sub(r"<[^>]*>", "", piece))) for piece in pieces)
        return "".join(f"**{piece.strip()}**" if at % 2 else piece for at, piece in enumerate(inert))
    text = re.sub(r"\s+", " ", formatting.printable(str(value)))
    text = re.sub(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    # A word joiner is invisible, and stops what a backslash does not: mentions, references, emoji and bare links.
    return re.sub(r"(?i)(@|#|:|\bwww|\bgh(?=-\d))(?=\S)", "\\1\u2060", html.escape(text, quote=False))
