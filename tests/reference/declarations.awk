# Reduces preprocessed headers to their public declarations and the comments on those. It knows
# only braces, parentheses and semicolons, and copies the text between them. Lines of Markdown come
# out as comments that start with `//md`. The file `unpromised` says what to leave out.
#
#   @section TITLE;   starts a section
#   @list NAME;       what follows is declared for each member of the type list; `@list;` ends that
#   @rows NAME;       the `@row TYPENAME TYPE;` statements that follow are the list's members
#   @define ...;      a public macro
#   @blank;           an empty line

BEGIN {
  while ((getline rule < unpromised) > 0) if (rule ~ /^[^#]/) rules[++rule_count] = rule
  depth = 0
}

function fail(message) {
  print "reference: " message > "/dev/stderr"
  failed = 1
  exit 1
}

function squeezed(text) {
  gsub(/[ \t]+/, " ", text)
  gsub(/^ | $/, "", text)
  return text
}

function is_shown(text,    i, shown) {
  if (title == "" || hidden[depth] || is_private[depth] || text ~ /^(static_assert|;)/) return 0
  text = scope[depth] ": " text
  shown = 1
  for (i = 1; i <= rule_count; ++i) {
    if (rules[i] !~ /^!/ && text ~ rules[i]) shown = 0
    if (rules[i] ~ /^!/ && text ~ substr(rules[i], 2)) shown = 1
  }
  return shown
}

# BELFRY_SHMEM_DISTINCT_RMA_TYPES gives "distinct RMA types".
function list_title(name) {
  sub(/^BELFRY_[A-Z]+_/, "", name)
  name = tolower(name)
  gsub(/_/, " ", name)
  sub(/rma/, "RMA", name)
  sub(/amo/, "AMO", name)
  return name
}

function enter_namespace(name) {
  if (name == printed_namespace) return
  if (printed_namespace != "") print "}\n"
  if (name != "") print "\nnamespace " name " {"
  printed_namespace = name
}

# Prints the heading, the type list and the namespace of a declaration, where they have changed.
function introduce(    name) {
  name = scope[depth]
  sub(/^(belfry::nvshmem|belfry|rocshmem)(::)?/, "", name)
  if (title != printed_title) {
    enter_namespace("")
    print "//md ## " title
    printed_title = title
    printed_list = ""
  }
  if (list != printed_list) {
    if (list == "") print "//md With no type list:"
    else print "//md For each of the [" list_title(list) "](#type-lists):"
    is_used[printed_list = list] = 1
  }
  enter_namespace(name)
}

# The members of a base class wait in `inherited` for the class that users name.
function put(text) {
  if (base != "") inherited[base] = inherited[base] text
  else printf "%s", text
}

function show(text) {
  if (!is_class[depth] && base == "") introduce()
  put(loose comment text (remark == "" ? "" : "  " remark) "\n")
  loose = ""
}

# Spells a declaration as a user would.
function respelt(text,    name) {
  sub(/^inline /, "", text)
  sub(/ inline /, " ", text)
  sub(/^__extension__ /, "", text)
  gsub(/detail::Same/, "Same", text)
  if (text ~ /^using /) sub(/<detail::[A-Za-z]+>/, "</* unspecified */>", text)
  sub(/BasicContext<detail::Thread>/, "Context", text)
  sub(/BasicContext<detail::Wave>/, "WaveContext", text)
  sub(/BasicContext<detail::WorkGroup>/, "WorkGroupContext", text)
  if (text ~ /detail::/) fail("this names detail::; add it to " unpromised " if it is not for users: " text)

  # A type-generic name has the result of the typed function that it calls.
  if (match(text, / -> decltype\([A-Za-z_]+/)) {
    name = substr(text, RSTART + 13, RLENGTH - 13)
    text = substr(text, 1, RSTART - 1)
    if (!(name in result_of)) fail("the result of " name " is unknown")
    sub(/^template <class = void> auto/, result_of[name], text)
  } else if (match(text, /shmem_[A-Za-z_]+ ?\(/)) {
    result_of[squeezed(substr(text, RSTART, RLENGTH - 1))] = substr(text, 1, RSTART - 1)
  }
  return text
}

function obey(text,    word, name) {
  word = text
  sub(/ .*/, "", word)
  text = squeezed(substr(text, length(word) + 1))
  if (word == "@section") {
    title = text
    loose = ""
  } else if (word == "@blank" && is_shown(word)) {
    loose = loose comment "\n"
  } else if (word == "@define" && is_shown(text)) {
    show("#define " text)
  } else if (word == "@list") {
    list = text
  } else if (word == "@rows") {
    lists[++list_count] = text
  } else if (word == "@row") {
    sub(/^_/, "", text)
    name = text
    sub(/ .*/, "", name)
    members[list_count] = members[list_count] (members[list_count] == "" ? "`" : ", `") name "`"
    if (name != text && !(name in type_of)) {
      type_of[names[++name_count] = name] = substr(text, length(name) + 2)
    }
  }
}

function end_statement(    text) {
  text = squeezed(statement)
  if (text ~ /^@/) obey(text)
  else if (is_shown(text ";")) show(respelt(text) ";")
  statement = comment = ""
}

function push(name, class, hide) {
  ++depth
  scope[depth] = scope[depth - 1] (scope[depth - 1] != "" && name != "" ? "::" : "") name
  is_class[depth] = class
  hidden[depth] = hide
  is_private[depth] = 0
  base_of[depth] = statement = comment = ""
}

function open_class(text,    name, shown, parent) {
  name = text
  sub(/ : .*/, "", name)
  sub(/.* /, "", name)
  shown = is_shown(text)
  if (match(text, / : public Host[A-Za-z]+$/)) {
    parent = substr(text, RSTART + 10)
    text = substr(text, 1, RSTART - 1)
    if (!(parent in inherited)) fail(parent " must come before " name)
    gsub(parent, name, inherited[parent])
  }
  if (shown && name ~ /^Host/) {
    gsub(/\/\/\//, "//", comment)
    file_comment = loose
    loose = ""
    inherited[base = name] = "\n" comment "\n"
  } else if (shown) {
    show(text " {" (text ~ /^(template <.*> )?class / ? "\npublic:" : ""))
  }
  push(name, 1, !shown)
  is_private[depth] = text ~ /^(template <.*> )?class /
  base_of[depth] = parent
}

function open_brace(    text) {
  text = squeezed(statement)
  if (text ~ /^(inline namespace|extern ")/) {
    push("", 0, 0)
  } else if (text ~ /^namespace /) {
    push(substr(text, 11), 0, 0)
  } else if (text ~ /^(template <.*> )?(class|struct) [^(]*$/) {
    open_class(text)
  } else if (text ~ /\(/) {
    sub(/ : .*/, "", statement)  # A constructor's initializers.
    end_statement()
    body_braces = 1
  } else {
    statement = statement "{"  # An enumeration or an initializer, which is copied.
    ++brackets
  }
}

function close_brace() {
  if (depth == 0) fail("a brace closes nothing in section " title)
  if (is_class[depth] && !hidden[depth]) {
    loose = ""
    if (base != "" && scope[depth] ~ base "$") {
      base = ""
      loose = file_comment
    } else {
      put((base_of[depth] == "" ? "" : inherited[base_of[depth]]) "};\n")
    }
  }
  comment = ""
  --depth
}

function take(token) {
  if (body_braces > 0) {
    body_braces += (token == "{") - (token == "}")
  } else if (brackets > 0 || token !~ /^[{};]$/) {
    brackets += (token ~ /^[({]$/) - (token ~ /^[)}]$/)
    statement = statement token
  } else if (token == "{") {
    open_brace()
  } else if (token == "}") {
    close_brace()
  } else {
    end_statement()
  }
}

# A comment above a private macro is about the macro.
/^#/ {
  comment = ""
  next
}
in_c_comment || /^ *\/\*/ {
  in_c_comment = $0 !~ /\*\//
  sub(/ *\*\/$/, "")
  sub(/^ *(\/?\* ?)?/, "// ")
}
/^ *(public|protected|private):$/ && body_braces == 0 {
  is_private[depth] = $1 != "public:"
  next
}
{
  line = $0
  remark = ""
  if (match(line, /(^| )\/\//)) {
    remark = substr(line, RSTART + RLENGTH - 2)
    line = substr(line, 1, RSTART - 1)
  }
  if (line ~ /^ *$/ && body_braces == 0 && brackets == 0) {
    if (remark != "") comment = comment remark "\n"
    next
  }
  while (match(line, /"([^"\\]|\\.)*"|'([^'\\]|\\.)'|[{}();]/)) {
    before = substr(line, 1, RSTART - 1)
    token = substr(line, RSTART, RLENGTH)
    line = substr(line, RSTART + RLENGTH)
    take(before)
    take(token)
  }
  take(line " " (brackets > 0 && remark != "" ? remark "\n" : ""))
}

END {
  if (failed) exit 1
  if (depth != 0 || brackets != 0 || body_braces != 0) fail("a bracket is never closed")
  enter_namespace("")
  if (list_count == 0) exit
  print "//md ## Type lists\n//md | List | Members |\n//md |---|---|"
  for (i = 1; i <= list_count; ++i) {
    if (lists[i] in is_used) print "//md | " list_title(lists[i]) " | " members[i] " |"
  }
  print "//md Each `TYPENAME` has this `TYPE`:\n//md | `TYPENAME` | `TYPE` |\n//md |---|---|"
  for (i = 1; i <= name_count; ++i) print "//md | `" names[i] "` | `" type_of[names[i]] "` |"
}
