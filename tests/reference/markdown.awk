# Turns the formatted output of declarations.awk into Markdown: a list of sections, then the lines
# that start with `//md`, with the code between them fenced.
function add(text) { page = page text "\n" }
function end_code() {
  if (in_code) add("```")
  in_code = 0
}

/^\/\/md / {
  end_code()
  text = substr($0, 6)
  if (!(text ~ /^\|/ && in_table)) add("")
  in_table = text ~ /^\|/
  add(text)
  if (sub(/^## /, "", text)) {
    anchor = tolower(text)
    gsub(/[^a-z0-9_ -]/, "", anchor)
    gsub(/ /, "-", anchor)
    contents = contents (contents == "" ? "" : ",\n") "[" text "](#" anchor ")"
  }
  next
}
/^$/ {
  gap = 1
  next
}
{
  if (!in_code) add("\n```cpp")
  else if (gap) add("")
  add($0)
  in_code = 1
  gap = 0
}
END {
  end_code()
  printf "\nSections:\n%s.\n%s", contents, page
}
