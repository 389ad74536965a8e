# Prints each prototype of its input as "HEADER NAME(TYPE,TYPE)", without the parameters' names.
# The input is manual pages, or the output of `cc -E -P -dD` with `header` set.
# A macro's parameter has the type that it is cast to, or else "?".

function type_of(parameter) {
	sub(/[A-Za-z_0-9]+ *(\[\] *)?$/, parameter ~ /\[\] *$/ ? "*" : "", parameter)
	gsub(/[ \t]/, "", parameter)
	return parameter
}

function emit(name, parameters,    count, each, i, types) {
	count = split(parameters, each, ",")
	for (i = 1; i <= count; i++)
		types = types (i > 1 ? "," : "") type_of(each[i])
	print header, name "(" types ")"
}

function emit_macro(line,    part, count, each, i, parameters, cast) {
	split(line, part, /[ ()]/)
	count = split(part[3], each, ",")
	for (i = 1; i <= count; i++) {
		cast = match(line, "\\([A-Za-z_0-9 *]+\\)\\(" each[i] "\\)")
		cast = cast ? substr(line, RSTART + 1, RLENGTH - length(each[i]) - 4) : "?"
		parameters = parameters (i > 1 ? "," : "") cast " " each[i]
	}
	emit(part[2], parameters)
}

function emit_declarations(text,    declaration, part) {
	while (match(text, /DAT_RETURN +dats?_[a-z_0-9]+ *\([^)]*\)/)) {
		declaration = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		sub(/^DAT_RETURN +/, "", declaration)
		split(declaration, part, / *[()]/)
		emit(part[1], part[2])
	}
}

function quoted_arguments(line) {
	sub(/^[^"]*"/, "", line)
	gsub(/" "/, ",", line)
	sub(/"$/, "", line)
	return line
}

# Every call returns DAT_RETURN, so any other type shows as part of the name.
function named(name) {
	return (result == "DAT_RETURN" ? "" : result ":") name
}

FILENAME ~ /\.[1-8]$/ {
	if ($1 == ".Sh")
		in_synopsis = $2 == "SYNOPSIS"
	else if (!in_synopsis)
		next
	else if ($1 == ".In")
		header = $2
	else if ($1 == ".Ft")
		result = $2
	else if ($1 == ".Fn")
		emit(named($2), quoted_arguments($0))
	else if ($1 == ".Fo") {
		opened = $2
		gathered = ""
	} else if ($1 == ".Fa")
		gathered = gathered (gathered ? "," : "") quoted_arguments($0)
	else if ($1 == ".Fc")
		emit(named(opened), gathered)
	next
}

/^#define dat_[a-z_0-9]+\(/ { emit_macro($0) }
/^#/ { next }
{ code = code " " $0 }
END { emit_declarations(code) }
