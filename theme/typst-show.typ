// The look of the PDF. The screen's title arrives as a string, so it is never read as markup.
#let edition = json("/.quarto/edition.json")
#let (blue, vermilion, green) = (rgb("#0072b2"), rgb("#d55e00"), rgb("#009e73"))
#let (ink, muted, rule) = (rgb("#1f2933"), rgb("#5b6670"), rgb("#d9dee3"))
#let sans = edition.fonts

// A long label breaks after its punctuation, or else every few letters, and gains no hyphen.
#let long-word(word) = word.matches(regex("[^_./-]{1,14}[_./-]?|.")).map(piece => box(piece.text)).join()
#let box-title(body) = block(sticky: true, below: 0.7em, text(font: sans, size: 9pt, weight: "bold", body))
#let tinted(colour, fill: auto, breakable: true) = body => block(
  breakable: breakable, width: 100%, inset: (x: 10pt, y: 8pt), above: 1.2em, below: 1.2em, stroke: (left: 2.5pt + colour),
  fill: if fill == auto { colour.lighten(94%) } else { fill }, body,
)
#let box-finding = tinted(blue)
#let box-pitfall = tinted(vermilion, breakable: false)
#let box-alert = tinted(vermilion)
#let box-teaching = tinted(green, fill: none)
#let box-recap = tinted(muted, breakable: false)
#let box-solution = tinted(rule, fill: none)
#let screen-title(body) = block(text(font: sans, size: 13pt, weight: "bold", body))
#let aside-line(body) = text(fill: muted, style: "italic", body)

// Quarto's book filter calls these two.
#let part(title) = none
#let appendices(title, hide-parent: true, body) = {
  in-appendix.update(true)
  counter(heading).update(0)
  set heading(numbering: "A.1")
  show heading.where(level: 1, numbering: none): set heading(outlined: false)
  show heading.where(level: 1, numbering: none): none
  body
}

#set document(title: edition.title)
#set text(font: ("Libertinus Serif", ..sans.slice(1)), size: 10.5pt, fill: ink, lang: "en", hyphenate: false)
#set par(leading: 0.6em, spacing: 1.15em)
#set page(footer: context if counter(page).get().first() > 1 or edition.brief {
  set text(font: sans, size: 8pt, fill: muted)
  grid(columns: (1fr, 3em), align: (left, right), edition.title, counter(page).display())
})
#show link: set text(fill: blue)
// When only some chapters are rendered, a link to another is plain text.
#show link: it => context if type(it.dest) == label and query(it.dest).len() == 0 { it.body } else { it }
#show raw: set text(font: ("DejaVu Sans Mono", ..sans), size: 8pt)
#show raw.where(block: true): set block(fill: luma(246), inset: 6pt)

#set heading(numbering: if edition.brief { none } else { (..n) => if n.pos().len() < 3 { numbering("1.1", ..n) } })
#show heading: set text(font: sans)
#show heading.where(level: 2): set text(size: 12.5pt)
#show heading.where(level: 2): set block(above: 1.6em, below: 0.8em)
#show heading.where(level: 3): set text(size: 10.5pt)
#show heading.where(level: 3): it => block(sticky: true, it.body)
#show heading.where(level: 1): it => {
  pagebreak(weak: true)
  for kind in ("quarto-float-fig", "quarto-float-tbl") { counter(figure.where(kind: kind)).update(0) }
  counter(math.equation).update(0)
  block(below: 1em, text(size: 20pt, fill: blue, it))
}

#set figure(numbering: within-chapter, gap: 0.7em)
#show figure: set block(above: 1.3em, below: 1.3em)
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
#show figure.where(kind: "quarto-float-tbl"): set align(left)
// Only a long table may run on to the next page.
#show figure.where(kind: "quarto-float-tbl"): it => context block(
  breakable: measure(it, width: 16cm).height > 9cm, it,
)
#show quote.where(block: true): it => tinted(rule, fill: none)(it.body)
#show figure.caption: it => block(width: 100%, sticky: it.position == top, above: 0pt, below: 0pt,
  align(left, text(font: sans, size: 8.5pt, fill: muted, it)))
#set table(inset: (x: 5pt, y: 4pt), stroke: (_, y) => (bottom: 0.4pt + rule))
#show table: set align(left)
#set table.hline(stroke: 0.7pt + ink)
#set table.cell(breakable: false)
#show table: set text(font: sans, size: 8.5pt)
#show table.cell.where(y: 0): set text(weight: "bold")

#if not edition.brief {
  set text(font: sans)
  v(1.2cm)
  text(size: 32pt, weight: "bold", fill: blue)[$title$]
  block(above: 1.2em, text(size: 13pt, fill: muted)[$subtitle$])
  block(above: 2em, below: 2.5em, text(size: 16pt, weight: "bold", edition.title))
  set text(size: 9pt)
  show outline.entry.where(level: 1): set text(weight: "bold")
  show outline.entry.where(level: 1): set block(above: 1.1em)
  columns(2, outline(title: none, depth: 2, indent: 1em))
}
