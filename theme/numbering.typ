// Figures, tables and equations are numbered within their chapter. The summary page has no number.
#let in-appendix = state("in-appendix", false)
#let within-chapter(..numbers) = {
  let chapter = counter(heading).get().first()
  if chapter == 0 { numbering("1", ..numbers) }
  else { numbering(if in-appendix.get() { "A.1" } else { "1.1" }, chapter, ..numbers) }
}
#let equation-numbering = number => [(#within-chapter(number))]
#let callout-numbering = within-chapter
#let subfloat-numbering(figure, part) = within-chapter(figure) + numbering("a", part)
