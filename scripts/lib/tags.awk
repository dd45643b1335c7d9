# Refuses a struct, union or enum tag with the project's prefix that is defined in two places.
match($0, /^(struct|union|enum) (__attribute__\(.*\) )?ld_[a-z0-9_]+ \{/) {
    count = split(substr($0, RSTART, RLENGTH), words, " ")
    tag = words[count - 1]
    if (tag in place) {
        printf "%s:%d: %s is also defined at %s\n", FILENAME, FNR, tag, place[tag]
        failed = 1
    }
    place[tag] = FILENAME ":" FNR
}

END { exit failed }
