# Refuses an #include that points the wrong way between the top-level folders.
# usage: awk -f scripts/lib/layers.awk FILE...

BEGIN {
    uses["base"] = ""
    uses["sampling"] = "base"
    uses["mask"] = "base"
    uses["sequence"] = "base sampling mask"
    uses["library"] = "base sampling mask sequence"
    uses["service"] = "base sampling mask sequence proto"
    uses["clients"] = "base sampling mask sequence library proto"
    uses["python-local"] = "base service"
    uses["cli"] = "base sampling mask sequence library service clients proto"
    uses["bench"] = uses["cli"] " cli"
    uses["tests"] = uses["bench"] " bench"
}

function folder_of(header, parts) {
    if (header ~ /\.pb-c\.h$/) {
        return "proto"
    }
    if (header ~ /^logitd\//) {
        return header ~ /\/(client|llama)\.h$/ ? "clients" : "library"
    }
    split(header, parts, "/")
    return parts[1] in uses || parts[1] == ".." ? parts[1] : ""
}

/^#[ ]*include/ {
    split(FILENAME, path, "/")
    header = substr($2, 2, length($2) - 2)
    from = path[2] == "python-local" ? path[2] : path[1]
    to = folder_of(header)
    if (to != "" && to != from && index(" " uses[from] " ", " " to " ") == 0) {
        printf "%s:%d: %s/ may not include %s; see docs/internals/architecture.md\n", FILENAME, FNR, from, header
        failed = 1
    }
}

END {
    exit failed
}
