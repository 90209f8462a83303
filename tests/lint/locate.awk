# Turns each place in a bundle, in clang-tidy's output, into the place in the file that it came from.
# `copies` is the folder of the pasted bundles that lint_overlay has written.
BEGIN { FS = OFS = ":" }
/^[0-9]+ warnings? generated\.$/ { next }
/^\[[0-9]+\/[0-9]+\] Processing file / { next }
$1 ~ /\/Unity\// && $2 ~ /^[0-9]+$/ {
  copy = copies $1
  for (number = 1; number < $2 && (getline text < copy) > 0; ++number) {
    if (text ~ /^#line 1 "/) {
      file = substr(text, 10, length(text) - 10)
      start = number
    }
  }
  close(copy)
  $1 = file
  $2 -= start
}
{ print }
