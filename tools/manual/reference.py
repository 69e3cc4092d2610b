"""The reference, from the signatures, comments and docstrings of the package's public names."""

import ast
import dataclasses
import inspect
import io
import re
import textwrap
import tokenize
from collections.abc import Callable
from itertools import takewhile

import ising_nb
from ising_nb.learning.models import Model
from manual.contents import PATHS, notebook
from manual.pages import Page, front_matter, link, module_of, with_site_links

# Methods that the package's own layers use, and that the reference does not promise.
INTERNAL = {"add", "build", "completed", "content", "energy_on", "from_tree", "gather", "of", "to_tree", "unstored"}
INTERNAL |= {"density_at", "keep_weights", "load_state_dict", "set_from_spin_form", "stacked"}
COMMON = {
    ("T", "beta"): "the temperature or its inverse, as one number or, in most places, a list. Functions, `VAN.fit`, "
    "`RBM.from_hamiltonian` and `Samples.at` need one of the two. With both `None`, a trained model uses the "
    "temperature that it learned. If it learned several, `sample`, `mcmc` and `variational` take them all, a `CVAE` "
    "takes that of the `Samples` it is given, and otherwise you must pick one. A `CVAE`, or a `VAN` fitted to a "
    "range, also takes any temperature between.",
    ("label",): "the class, for a model that learned some. With `None`, labelled `Samples` bring their own.",
    ("seed",): "an integer or a NumPy generator, which makes the result repeatable. `None` draws afresh at each call, "
    "except that `RBM.log_z` uses 0.",
    ("device",): '`"cpu"`, `"cuda"` or `"cuda:1"`. `None` takes a GPU if one works and '
    "[the job gains from it](85_conventions.html#devices), and otherwise the CPU.",
    ("checkpoint",): "a file to save to as training goes, and to resume from. `None` saves nothing.",
}
_WIDTH = 88


def _introduction() -> str:
    rows = [f"- `{'`, `'.join(names)}`: {text}" for names, text in COMMON.items()]
    return (
        "## Common parameters\n\nThese mean the same everywhere, unless an entry says otherwise. After a fit, the "
        "model's `.settings` holds the values that were chosen for it.\n\n" + "\n".join(rows)
    )


def _comments(source: str, places: dict[str, int]) -> dict[str, str]:
    """The comments beside each name's line, and on the lines of their own just above it."""
    tokens = [x for x in tokenize.generate_tokens(io.StringIO(source).readline) if x.type == tokenize.COMMENT]
    texts = {x.start[0]: x.string.lstrip("# ") for x in tokens}
    alone, found = {x.start[0] for x in tokens if x.line.lstrip().startswith("#")}, {}
    for line, name in {line: name for name, line in places.items()}.items():
        above = [*takewhile(alone.__contains__, range(line - 1, 0, -1))][::-1]
        found[name] = " ".join(texts[each] for each in [*above, line] if each in texts)
    return found


def parameters(function: Callable, name: str, faults: list[str]) -> tuple[str, str]:
    """A definition's signature, as a call of `name`, and the list of its commented parameters."""
    source = textwrap.dedent(inspect.getsource(function))
    definition = ast.parse(source).body[0]
    given = definition.args
    plain = [each for each in given.args if each.arg not in ("self", "cls")]
    defaults = dict(zip(plain[::-1], given.defaults[::-1], strict=False))
    defaults |= dict(zip(given.kwonlyargs, given.kw_defaults, strict=True))
    arguments = [each for each in [*plain, given.vararg, *given.kwonlyargs, given.kwarg] if each]
    comments, written, listed = _comments(source, {each.arg: each.lineno for each in arguments}), [], []
    for each in arguments:
        label = "*" * (each is given.vararg) + "**" * (each is given.kwarg) + each.arg
        default = ast.get_source_segment(source, defaults[each]) if defaults.get(each) else None
        kind = ast.get_source_segment(source, each.annotation).strip('"') if each.annotation else "Any"
        written += ["*"] * (each in given.kwonlyargs[:1] and not given.vararg)
        written.append(f"{label}: {kind}" + (f" = {default}" if default else ""))
        comment = comments.get(each.arg, "")
        if default == "None" and "by default" not in comment and not any(each.arg in names for names in COMMON):
            faults.append(f"{name} does not say what {each.arg}=None chooses. Write 'by default ...' in its comment.")
        if comment:
            quoted = re.sub(r'`[^`]*`|("[^"]*")', lambda found: f"`{found[1]}`" if found[1] else found[0], comment)
            listed.append(f"- `{label}{f'={default}' if default else ''}`: {quoted}")
    returned = ast.get_source_segment(source, definition.returns).strip('"') if definition.returns else "None"
    result = "" if returned == "None" else f" -> {returned}"
    if len(signature := f"{name}({', '.join(written)}){result}") > _WIDTH:
        signature = "".join([f"{name}(\n", *(f"    {each},\n" for each in written), f"){result}"])
    return f"```python\n{signature}\n```", "\n".join(listed)


def _described(function: Callable, name: str, description: str | None, faults: list[str]) -> list[str]:
    signature, listed = parameters(function, name, faults)
    return [signature, description or "", listed]


def _options_table(stem: str, header: str) -> list[str]:
    """The table in a notebook whose first column has this header."""
    prose = "\n\n".join(cell.source for cell in notebook(stem).cells if cell.cell_type == "markdown")
    return re.findall(rf"^\| *{header} *\|.*(?:\n\|.*)+", with_site_links(prose), re.MULTILINE)[:1]


def _class_entry(name: str, value: type, tables: dict[str, list[str]], faults: list[str]) -> list[str]:
    parts = [inspect.getdoc(value) or ""]
    if inspect.isfunction(value.__init__) and not dataclasses.is_dataclass(value):
        parts = _described(value.__init__, name, parts[0], faults)
    elif fields := re.findall(r"^    (\w+: .*)", inspect.getsource(value), re.MULTILINE):
        if any("= None" in each for each in fields) and "`None`" not in parts[0]:
            faults.append(f"The docstring of {name} does not say what `None` means in its fields.")
        parts.append("```python\n" + "\n".join(fields) + "\n```")
    ours = takewhile(lambda base: base is not Model and base.__module__.startswith("ising_nb"), value.__mro__)
    members = {member: x for base in [*ours][::-1] for member, x in vars(base).items()}
    for member in sorted(members, key=lambda member: (member != "fit", member.lower())):
        each, full = getattr(members[member], "__func__", members[member]), f"{name}.{member}"
        if member[0] == "_" or member in INTERNAL or not (isinstance(each, property) or inspect.isfunction(each)):
            continue
        parts.append(f"### {full} {{#{name}-{member}}}")
        if isinstance(each, property):
            parts.append(f"A property. {each.__doc__ or ''}")
        else:
            parts += [*_described(each, full, inspect.getdoc(each), faults), *tables.get(full, [])]
    return parts


def reference() -> Page:
    page, stems = Page(), {module_of(stem): stem for stem in PATHS}
    parts = [front_matter(title="Reference", subtitle="Every public name, as `ising_nb.name`"), _introduction()]
    tables = {
        "RBM.fit": _options_table("45_rbm", "Option"),
        "read_couplings": _options_table("66_coupling_files", "`convention`"),
    }
    page.faults += [f"The reference found no table of options for {name}." for name in tables if not tables[name]]
    imports = [x for x in ast.parse(inspect.getsource(ising_nb)).body if isinstance(x, ast.ImportFrom)]
    modules = {x.name: each.module for each in imports for x in each.names}
    for name in sorted(ising_nb.__all__, key=str.lower):
        value = getattr(ising_nb, name)
        parts += [f"## {name} {{#{name}}}", f"[Explained in {link(stems[modules[name]])}.]{{.about}}"]
        if inspect.isclass(value):
            parts += _class_entry(name, value, tables, page.faults)
        elif callable(value):
            parts += [*_described(value, name, inspect.getdoc(value), page.faults), *tables.get(name, [])]
        else:
            parts.append(f"`{value!r}`")
    page.text = "\n\n".join(parts)
    return page
