# Prints an OpenCL source with each file that it includes in quotes put in its place, once.
# Names count from `root`. #line lets a driver's messages name the right file.
function expand(name,    path, line, number, status, quoted) {
    if (seen[name]++)
        return
    path = root "/" name
    printf "#line 1 \"%s\"\n", name
    while ((status = getline line < path) > 0) {
        number++
        if (line !~ /^#include "/) {
            print line
            continue
        }
        split(line, quoted, "\"")
        expand(quoted[2])
        printf "#line %d \"%s\"\n", number + 1, name
    }
    if (status < 0) {
        print "cannot read " path > "/dev/stderr"
        exit 1
    }
}

BEGIN { expand(start) }
