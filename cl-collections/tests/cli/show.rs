use crate::common::*;

fn colored(text: &str) -> String {
    succeed(&mut Folder::new().with("a.cl", text).clvec(&["show", "--color", "always", "a.cl"]))
}

/// The text with each coloured token as `«class token»`.
fn classes(text: &str) -> String {
    let styles = [
        ("\x1b[1m\x1b[34m", "«keyword "),
        ("\x1b[1m\x1b[33m", "«space "),
        ("\x1b[1m\x1b[35m", "«directive "),
        ("\x1b[32m", "«type "),
        ("\x1b[36m", "«component "),
        ("\x1b[90m", "«comment "),
        ("\x1b[31m", "«string "),
        ("\x1b[35m", "«number "),
        ("\x1b[0m", "»"),
    ];
    let colored = colored(text);
    assert_eq!(without_colors(&colored), text);
    styles.iter().fold(colored, |text, (style, class)| text.replace(style, class))
}

#[track_caller]
fn assert_all(class: &str, before: &str, tokens: &str) {
    let lines = |line: &dyn Fn(&str) -> String| tokens.split(' ').map(line).collect::<String>();
    assert_eq!(
        classes(&lines(&|token| format!("{before}{token};\n"))),
        lines(&|token| format!("{before}«{class} {token}»;\n"))
    );
}

#[test]
fn each_class_of_token_has_its_colour() {
    assert_all("keyword", "", "kernel __kernel if for return const __attribute__ __read_only");
    assert_all("type", "", "void int uchar16 float2 float3 half4 double8 size_t image2d_t");
    assert_all("space", "", "global __global local __local __constant private __generic");
    assert_all("component", "v.", "x w xyzw wzy rgba s0 s9 sa sf SF s01234567 lo hi even odd");
    assert_all("number", "", "0 42u 0xFFul 1.5f .5 1. 1e-3 0x1.8p+2f");
    assert_all("string", "", r#""a" "\"//" "\\" 'x' '\'' '"' "été""#);
    assert_all("directive", "", "#define #pragma #if #\tendif");
}

#[test]
fn lookalikes_stay_plain() {
    let text =
        "float5 float24 iffy my_global __if int_ x xy lo s0 p.length p.s p.sg p.xr p->x a < b > c";
    assert_eq!(classes(text), text);
}

#[test]
fn a_token_depends_on_its_surroundings() {
    let cases = [
        ("v.lo.s1+1", "v.«component lo».«component s1»+«number 1»"),
        ("x // if \"\nif", "x «comment // if \"»\n«keyword if»"),
        ("// a \\\nif", "«comment // a \\»\n«comment if»"),
        ("/*/ int\n*/ int", "«comment /*/ int»\n«comment */» «type int»"),
        ("  #include <int.h>", "  «directive #include» «string <int.h>»"),
        ("#define S(a) \\\n #a", "«directive #define» S(a) \\\n #a"),
        ("'open\nint", "«string 'open»\n«type int»"),
    ];
    for (text, expected) in cases {
        assert_eq!(classes(text), expected);
    }
}

#[test]
fn unfinished_text_comes_back_whole() {
    for text in
        ["", "/*", "/", "\"\\", "'é", "#", "# ", "1e", ".", "\\", "#include <", "→ 漢字\t1é"]
    {
        assert_eq!(without_colors(&colored(text)), text);
    }
}

#[test]
fn every_encoding_is_shown_as_utf_8() {
    let text = format!("// Größe\n{GOOD}");
    for (name, bytes) in encodings(&text) {
        let shown = succeed(&mut Folder::new().with(name, bytes).clvec(&["show", name]));
        let unknown = if name == "latin-1" { "\u{fffd}\u{fffd}" } else { "öß" };
        assert_eq!(shown, text.replace("öß", unknown));
    }
}

#[test]
fn several_files_get_headings() {
    let folder = Folder::new().with("a.cl", "int a;").with("b.cl", "int b;\n");
    let out = succeed(&mut folder.clvec(&["show", "a.cl", "b.cl"]));
    assert_eq!(out, "// a.cl\nint a;\n\n// b.cl\nint b;\n\n");
}
