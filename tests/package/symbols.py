"""Checks that libraries export all that the headers declare, and nothing else.

symbols.py INCLUDE_FOLDER LIBRARY...
"""

import json
import re
import subprocess
import sys
from pathlib import Path

FUNCTIONS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXDestructorDecl"}
SCOPES = {"NamespaceDecl", "CXXRecordDecl"}
# A caller needs these to catch it.
EXCEPTIONS = {"_ZTIN4weir5ErrorE", "_ZTSN4weir5ErrorE"}


def output_of(*command, stdin=""):
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def readable(symbols):
    """The variants of a constructor or destructor come out as one name."""
    return set(output_of("c++filt", stdin="\n".join(symbols)).splitlines())


def declarations(include):
    """Clang's trees of all that is named after weir, in every header."""
    headers = sorted(path for path in include.rglob("*") if path.is_file())
    source = "".join(f'#include "{header}"\n' for header in headers)
    flags = ["-std=c++20", "-fsyntax-only", f"-I{include}"]
    dump = ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=weir"]
    trees = output_of("clang++-19", *flags, *dump, "-xc++", "-", stdin=source)
    return json.loads("[" + trees.replace("\n}\n{", "\n},\n{") + "]")


def needs_library(function):
    inline = ("isImplicit", "explicitlyDefaulted", "explicitlyDeleted")
    has_body = any(part["kind"] == "CompoundStmt" for part in function.get("inner", []))
    return not has_body and not any(function.get(key) for key in inline)


def declared(nodes, code, public=True):
    """The symbols that a user's code can refer to. A friend is not a part of the API."""
    for node in nodes:
        kind = node["kind"]
        if kind == "AccessSpecDecl":
            public = node["access"] != "private"
        elif kind in SCOPES and public:
            yield from declared(node.get("inner", []), code, node.get("tagUsed") != "class")
        elif kind in FUNCTIONS and needs_library(node):
            mentions = re.findall(rf"\b{re.escape(node['name'])}\(", code)
            called_inline = kind == "CXXMethodDecl" and len(mentions) > 1
            if public or called_inline:
                yield node["mangledName"]


def exported(library):
    table = "--extern-only" if library.endswith(".a") else "--dynamic"
    return output_of("nm", table, "--defined-only", "--just-symbols", library).split()


def main(folder, *libraries):
    include = Path(folder).resolve()
    code = "".join(re.sub("//.*", "", path.read_text()) for path in include.rglob("*.hpp"))
    wanted = readable(EXCEPTIONS.union(declared(declarations(include), code)))
    faults = []
    for library in libraries:
        found = readable(exported(library))
        faults += [f"{library} lacks {name}" for name in sorted(wanted - found)]
        faults += [f"{library} exposes {name}" for name in sorted(found - wanted)]
    if faults:
        sys.exit("\n".join([*faults, "See cmake/exports.map."]))
    print(f"Each library exports the {len(wanted)} names of the API, and no other.")


if __name__ == "__main__":
    main(*sys.argv[1:])
