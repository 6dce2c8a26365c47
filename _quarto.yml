# The book always describes the screen in data/screen.yml.
project:
  type: book
  # Quarto empties this folder before it starts. after_render.py copies a finished book to _book/,
  # so a render that fails leaves the last book whole.
  output-dir: _draft
  execute-dir: project
  pre-render: [theme/before_render.py, theme/write_manual.py]
  post-render: theme/after_render.py

book:
  title: Screening
  subtitle: Is the assay measuring biology, and which candidates go on?
  output-file: report
  downloads: [pdf]
  page-navigation: true
  search: true
  chapters:
    - index.qmd
    - chapters/introduction.qmd
    - chapters/design.qmd
    - chapters/quality.qmd
    - chapters/simulation.qmd
    - chapters/decomposition.qmd
    - chapters/ranking.qmd
    - chapters/groups.qmd
    - chapters/shrinkage.qmd
    - chapters/decisions.qmd
    - chapters/references.qmd
  appendices:
    - chapters/candidates.qmd
    - chapters/glossary.qmd
    - chapters/own-data.qmd
    - chapters/extending.qmd
    - chapters/api.qmd

bibliography: theme/references.bib
lang: en
jupyter: python3

execute:
  # Both would watch the chapter and not the data. The analysis has its own cache.
  freeze: false
  cache: false
  daemon: false
  echo: false
  output: asis
  warning: false

filters:
  - at: pre-ast
    path: theme/manual.lua
  - at: pre-ast
    path: theme/edition.lua
  - at: post-render
    path: theme/formats.lua

format:
  html:
    theme: [default, theme/book.scss]
    html-math-method: mathml
    code-fold: true
    code-overflow: wrap
    highlight-style: github
    toc-depth: 2
    number-depth: 2
    grid:
      body-width: 780px
    include-after-body: theme/offline-search.html
  typst:
    papersize: a4
    citeproc: true
    toc-depth: 2
    template-partials:
      - theme/numbering.typ
      - theme/page.typ
      - theme/typst-show.typ
