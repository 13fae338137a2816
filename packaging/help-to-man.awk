# Reads help as GLib prints it: paragraphs, and indented lists under headings that end in a colon.
# Takes the variables name, summary, version and others (the pages to refer to).

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    sub(/OPTION\?/, "OPTION...", text) # GLib's ellipsis, in the C locale
    return "\\&" text
}

function enter(title) {
    if (title != section)
        print ".SH " title
    section = title
}

BEGIN {
    print ".TH " toupper(name) " 1 \"\" \"" version "\" \"Setae manual\""
    enter("NAME")
    print name " \\- " escape(tolower(substr(summary, 1, 1)) substr(summary, 2))
}

sub(/^Usage: */, "  ") {
    enter("SYNOPSIS")
    in_list = 1
    if (NF == 0)
        next
}

NF == 0 {
    in_list = in_paragraph = 0
    next
}

/^[A-Z][A-Za-z ]*:$/ && !in_paragraph {
    sub(/^Example:/, "Examples:")
    enter(/Options:$/ ? "OPTIONS" : toupper(substr($0, 1, length($0) - 1)))
    in_list = 1
    next
}

in_list && sub(/^  /, "") {
    if (section != "EXAMPLES" && section != "SYNOPSIS" && match($0, /[^ ]  +/))
        print ".TP\n.B " escape(substr($0, 1, RSTART)) "\n" escape(substr($0, RSTART + RLENGTH))
    else
        print ".EX\n" escape($0) "\n.EE"
    next
}

{
    if (section == "SYNOPSIS")
        enter("DESCRIPTION")
    else if (!in_paragraph)
        print ".PP"
    in_paragraph = 1
    print (/^ / ? ".EX\n" escape($0) "\n.EE" : escape($0))
}

END {
    enter("SEE ALSO")
    count = split(others, pages, " ")
    for (i = 1; i <= count; i++)
        print ".BR " pages[i] " (1)" (i < count ? "," : "")
}
