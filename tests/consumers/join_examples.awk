# Joins the C++ examples of Markdown pages into one unit. An example that defines no function or
# class becomes the body of a function, which may use `wire`.
/^```cpp/ { inside = 1; start = FNR + 1; text = ""; defines = 0; next }
inside && /^```/ {
  inside = 0
  code = code "namespace example_" ++count " {\n" (defines ? "" : "extern std::string wire;\nvoid run() {\n")
  code = code "#line " start " \"" FILENAME "\"\n" text (defines ? "" : "}\n") "}\n"
}
inside && /^#include|^namespace tw =/ { print; $0 = "" }
inside && /^[a-z][^=]*[(].*[{,]$|^class / && !/^(for|if|while) |^tw::[a-z_]*[(]/ { defines = 1 }
inside { text = text $0 "\n" }
END { print code }
