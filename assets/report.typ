// The layout of a signed report. core/reports/pdf.py supplies the words.
#let report = json(bytes(sys.inputs.report))
#let grey = luma(85)
#let margin = 20mm

#let scripts = (
  "Arabic", "Armenian", "Bengali", "Devanagari", "Ethiopic", "Georgian", "Gujarati", "Gurmukhi", "Hebrew", "Kannada",
  "Khmer", "Lao", "Malayalam", "Myanmar", "Oriya", "Sinhala", "Tamil", "Telugu", "Thai", "CJK JP", "Symbols",
)
#set document(title: report.title)
// The first that the machine has is used. For a letter that none of these has, Typst tries all its other fonts.
#let common = ("Segoe UI", "Helvetica Neue", "Liberation Sans", "Arial", "DejaVu Sans")
#let fonts = ("Noto Sans", ..scripts.map(name => "Noto Sans " + name), ..common)
// Ligatures would garble the text for those who search or copy it.
#set text(font: fonts, size: 10pt, ligatures: false)
#set par(leading: 0.7em, spacing: 0.7em)
#show heading.where(level: 1): set text(13pt)
#show heading.where(level: 2): set text(10.5pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)

// A word that is longer than the line would run off the paper. Scripts without spaces have their own breaks.
#let spaceless = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
#show regex("[^\\s" + spaceless.map(name => "\\p{" + name + "}").join() + "]{65,}"): word => {
  word.text.clusters().chunks(8).map(array.join).join(h(0.01pt))
}

#let direction(line) = if line.rtl { rtl } else { ltr }
#let inline(line) = text(dir: direction(line), line.text)
#let paragraph(line) = if line.text.trim() == "" { v(0.7em) } else {
  set text(dir: direction(line))
  par(line.text)
}
#let facts(each) = each.map(fact => box[#text(grey, fact.name) #inline(fact.value)]).join(h(1.6em, weak: true))

#let part(each) = {
  let body = {
    heading(level: 2, each.heading)
    if each.lines == () { par(text(grey, "Not recorded.")) }
    set text(weight: "semibold") if each.heading == "Impression"
    each.lines.map(paragraph).join()
  }
  if each.boxed { block(width: 100%, above: 1.3em, inset: 9pt, stroke: 0.9pt, body) } else { body }
}

#let head = block(width: 210mm - 2 * margin, inset: (bottom: 8pt), stroke: (bottom: 0.6pt), {
  par(text(15pt, inline(report.name)))
  par(text(9.5pt, facts(report.identity)))
})
#let foot = context text(8pt, grey)[
  Hilum. #report.disclaimer #h(1fr) Page #counter(page).display("1 of 1", both: true)
]

#context {
  set page(
    "a4",
    margin: (x: margin, bottom: 22mm, top: 22mm + measure(head).height),
    header: head,
    header-ascent: 7mm,
    footer: foot,
  )
  heading(report.title)
  par(text(9.5pt, facts(report.study)))
  if report.notice != none { part(report.notice) }
  // Addenda come first, so that nobody acts on what one of them takes back.
  report.addenda.map(part).join()
  report.sections.map(part).join()
  block(above: 2em, breakable: false, {
    strong(paragraph(report.signed))
    set text(7pt, grey)
    grid(columns: 2, column-gutter: 1em, row-gutter: 0.7em, ..report.record.map(f => (f.name, f.value.text)).flatten())
  })

  if report.appendix != none {
    pagebreak()
    heading("Appendix: model output")
    set par(spacing: 1.1em)
    let (first, ..notes) = report.appendix.notes
    paragraph(first)
    set text(9pt)
    if report.appendix.rows != () {
      let (names, ..rows) = report.appendix.rows
      table(
        columns: (2.4fr, 0.8fr, 0.8fr, 1.2fr, 2fr),
        stroke: (x: none, y: 0.3pt + luma(170)),
        inset: (left: 0pt, y: 5pt),
        table.header(..names.map(strong)),
        ..rows.flatten(),
      )
    }
    notes.map(paragraph).join()
  }
}
