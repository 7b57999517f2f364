# Checks the #include lines of the sources against the table, which is the first file.

BEGIN {
    for (i = 2; i < ARGC; i++)
        is_source[ARGV[i]]
    # Where the compiler looks for a header, after the file's own folder.
    root_count = split("include core plugins/opencl plugins bindings/paddle_capi/include . tests",
                       roots)
}

function complain(text) {
    print FILENAME ":" FNR ": " text
    status = 1
}

function folder_of(path) {
    sub(/\/[^\/]*$/, "", path)
    return path
}

function part_of(path) {
    return path ~ /^tests\// ? "tests" : folder_of(path)
}

function without_dots(path) {
    sub(/^\.\//, "", path)
    while (sub(/[^\/.]+\/\.\.\//, "", path))
        continue
    return path
}

# "" for a header of the system.
function find_header(name,    path, i) {
    sub(/\.pb-c\.h$/, ".proto", name)
    for (i = 0; i <= root_count; i++) {
        path = without_dots((i ? roots[i] : folder_of(FILENAME)) "/" name)
        if (path in is_source)
            return path
    }
    return ""
}

FILENAME == ARGV[1] {
    if (NF && !/^#/) {
        rank[part = $1] = FNR
        gsub(/\*/, ".*")
        gsub(/ +/, "|")
        allowed[part] = "^(" $0 ")$"
    }
    next
}

FNR == 1 && !((part = part_of(FILENAME)) in rank) {
    complain("its folder has no row in " ARGV[1])
}

part in rank && /^ *# *include *["<]/ {
    split($0, pieces, /["<>]/)
    header = find_header(pieces[2])
    other = part_of(header)
    if (other in rank && (other !~ allowed[part] || rank[other] > rank[part]))
        complain(part " may not include " header)
}

END {
    exit status
}
