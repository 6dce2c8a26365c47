-- The pages that describe the tool. Their titles have the class "manual".

local function read(name)
  local file = assert(io.open(quarto.project.directory .. "/.quarto/" .. name))
  local text = file:read("a")
  file:close()
  return text
end

-- A div with from-code="api" stands for what write_manual.py made of the code.
local function insert(div)
  local name = div.attributes["from-code"]
  return name and pandoc.read(read("manual/" .. name .. ".md"), "markdown").blocks
end

-- A lab's PDF is about its screen, so these pages stay out of it.
local function leave_out(document)
  if not quarto.doc.is_format("typst") or quarto.json.decode(read("edition.json")).tutorial then
    return nil
  end
  local inside = false
  document.blocks = document.blocks:filter(function(block)
    if block.t == "Header" and block.level == 1 then
      inside = block.classes:includes("manual")
    end
    return not inside
  end)
  return document
end

return { { Pandoc = leave_out }, { Div = insert } }
