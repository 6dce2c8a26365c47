"""Make Quarto's pages work when opened from a folder, where browsers refuse modules and `fetch`."""

import re
from pathlib import Path

_MODULE = re.compile(r'(<script src="[^"]*quarto-html/quarto\.js") type="module">')
_IMPORTED = re.compile(r'<script src="[^"]*quarto-html/tabsets/tabsets\.js" type="module"></script>\n?')
_IMPORT = 'import * as tabsets from "./tabsets/tabsets.js";'


def work_from_a_folder(site: Path) -> None:
    index = site / "search.json"
    if index.is_file():
        # theme/offline-search.html loads this.
        (site / "search-index.js").write_bytes(b"window.searchDocuments = " + index.read_bytes())
    script = site / "site_libs/quarto-html/quarto.js"
    if not script.is_file():
        return
    code = script.read_text(encoding="utf-8")
    if _IMPORT in code:
        tabsets = (script.parent / "tabsets/tabsets.js").read_text(encoding="utf-8").replace("export ", "")
        code = code.replace(_IMPORT, f"const tabsets = (() => {{\n{tabsets}\nreturn {{ init }};\n}})();")
        script.write_text(f'(() => {{\n"use strict";\n{code}\n}})();\n', encoding="utf-8")
    if re.search(r"^import ", code, re.MULTILINE):
        return  # Another Quarto, with other modules: its pages still read well without this script.
    for page in site.rglob("*.html"):
        html = _IMPORTED.sub("", page.read_text(encoding="utf-8"))
        page.write_text(_MODULE.sub(r"\1 defer>", html), encoding="utf-8")
