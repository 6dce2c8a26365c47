-- Keeps what belongs in this edition: the tutorial or a lab's report, the whole book or its summary page.

local file = assert(io.open(quarto.project.directory .. "/.quarto/edition.json"))
local edition = quarto.json.decode(file:read("a"))
file:close()

local is_pdf = quarto.doc.is_format("typst")
local unwanted = {
  ["tutorial"] = not edition.tutorial,
  ["exercises"] = not edition.tutorial,
  ["lab"] = edition.tutorial,
  ["whole-book"] = edition.brief,
  ["html-only"] = is_pdf,
  ["pdf-only"] = not is_pdf,
}

local function choose(element)
  if element.classes:find_if(function(class) return unwanted[class] end) then
    return {}
  end
  -- Unwrapped, so that a heading inside is a section like any other.
  if element.classes:find_if(function(class) return unwanted[class] == false end) then
    return element.content
  end
end

local function code(block)
  if is_pdf and not edition.tutorial and block.classes:includes("cell-code") then
    return {}
  end
end

local BOXES = {
  finding = "In this screen",
  pitfall = "What goes wrong",
  teaching = "Teaching example, not this screen’s data",
  recap = "Recap",
  alert = "Take care",
  solution = "Solution",
}

local function box(div)
  local kind = div.classes:find_if(function(class) return BOXES[class] end)
  if not kind then
    return nil
  end
  local title = BOXES[kind] .. (div.attributes.title and ": " .. div.attributes.title or "")
  div.attributes.title = nil
  -- Quarto would take the class "solution" for the end of a proof.
  div.classes = { "box", "box-" .. kind }
  if kind == "solution" and not is_pdf then
    div = div:walk({ CodeBlock = function(block)
      block.attributes["code-fold"] = "false"
      return block
    end })
    div.content:insert(1, pandoc.RawBlock("html", "<details><summary>Solution</summary>"))
    div.content:insert(pandoc.RawBlock("html", "</details>"))
  else
    div.content:insert(1, pandoc.Div(pandoc.Plain(pandoc.Inlines(title)), { class = "box-title" }))
  end
  return div
end

-- The alt text stays percent-encoded until formats.lua, since Quarto expands shortcodes in attributes.
local function picture(div)
  local alt = div.attributes["encoded-alt"]
  if alt then
    div.attributes["encoded-alt"] = nil
    return div:walk({ Image = function(image)
      image.attributes = { ["encoded-alt"] = alt }
      return image
    end })
  end
end

-- Columns take the width of their contents, not that of the Markdown.
local function natural_widths(tbl)
  tbl.colspecs = tbl.colspecs:map(function(column) return { column[1] } end)
  return tbl
end

return {
  { Div = choose, Span = choose, CodeBlock = code, Table = natural_widths },
  { Div = function(div) return picture(div) or box(div) end },
}
