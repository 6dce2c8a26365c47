-- The last step before HTML or Typst is written, when Quarto can no longer reinterpret any text.

local function alt_text(image)
  local encoded = image.attributes["encoded-alt"]
  image.attributes["encoded-alt"] = nil
  return encoded and (encoded:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end))
end

if not quarto.doc.is_format("typst") then
  return { {
    Image = function(image)
      local alt = alt_text(image)
      if alt then
        image.attributes.alt = alt
        return pandoc.Span(image, { class = "figure-scroll" })
      end
    end,
    -- Of what precedes a page's first section, Quarto's search reads only paragraphs, unless told.
    Div = function(div)
      if div.classes:includes("box-finding") then
        div.classes:insert("quarto-include-in-search-index")
        return div
      end
    end,
    Table = function(tbl)
      return pandoc.Div(tbl, { class = "table-scroll", tabindex = "0" })
    end,
  } }
end

local function typst_string(text)
  return '"' .. text:gsub('[\\"]', "\\%0") .. '"'
end

local LONG_WORD = 20
local STYLED = { ["aside-line"] = true, ["screen-title"] = true }

local to_typst = {
  -- In a string, Typst makes no dash of --, no ellipsis of ... and no list of 1.
  Str = function(word)
    if utf8.len(word.text) > LONG_WORD then
      return pandoc.RawInline("typst", "#long-word(" .. typst_string(word.text) .. ");")
    elseif word.text:find("[^%w%s,\128-\255]") then
      return pandoc.RawInline("typst", "#" .. typst_string(word.text) .. ";")
    end
  end,
  Image = function(image)
    local alt = alt_text(image)
    if alt then
      local arguments = typst_string(image.src) .. ", alt: " .. typst_string(alt)
      return pandoc.RawInline("typst", "#box(image(" .. arguments .. "))")
    end
  end,
  Div = function(div)
    local name = div.classes:find_if(function(class) return class:find("^box%-") or STYLED[class] end)
    if name then
      div.content:insert(1, pandoc.RawBlock("typst", "#" .. name .. "["))
      div.content:insert(pandoc.RawBlock("typst", "]"))
      return div.content
    end
  end,
}

-- Not the metadata, which holds file names.
return { { Pandoc = function(document)
  document.blocks = document.blocks:walk(to_typst)
  return document
end } }
