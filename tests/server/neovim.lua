-- Does what a user would, and prints what the editor then shows.
local function messages()
  return vim.tbl_map(function(found) return found.message end, vim.diagnostic.get(0))
end
local function wait(test)
  assert(vim.wait(60000, test, 20), "the editor waited in vain")
end

local seen = {}
vim.cmd.edit("a.py")
wait(function() return #messages() == 1 end)
seen.opened = messages()

vim.api.nvim_win_set_cursor(0, { 4, 19 })
vim.lsp.buf.definition()
wait(function() return vim.fn.line(".") ~= 4 end)
seen.definition = vim.api.nvim_win_get_cursor(0)

vim.api.nvim_win_set_cursor(0, { 4, 19 })
vim.lsp.buf.code_action({ context = { only = { "quickfix" } }, apply = true })
wait(function() return #messages() == 0 end)
seen.silenced = vim.fn.getline(4)

vim.fn.append(4, "print('😀', typo)")
wait(function() return #messages() == 1 end)
seen.typed = { messages()[1], vim.diagnostic.get(0)[1].col }
io.write(vim.json.encode(seen))
