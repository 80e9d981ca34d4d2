//! CSV and TSV.

use event_corpus::formats::{Format, Purpose, ReadOptions};

use crate::common::{format_lines, read, read_with, resaved, shown};

const TABLE: &str = "id,date,body\n7,2027-01-04,\"Li, 41,\nsaid \"\"no\"\".\"\n8,,It rained.\n";

fn read_lines(table: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    let options = ReadOptions { text_field: Some("body".into()), ..ReadOptions::default() };
    read_with(table, &options).map(|imported| format_lines(&imported))
}

#[test]
fn resaved_table_gives_the_same_records() {
    let expected = [
        r#"{"id":"7","text":"Li, 41,\nsaid \"no\".","date":"2027-01-04","events":[]}"#,
        r#"{"id":"8","text":"It rained.","date":"","events":[]}"#,
    ];
    let with_delimiter =
        |delimiter: &str| TABLE.replace(", 41,", "#").replace(',', delimiter).replace('#', ", 41,");
    for table in [
        TABLE.to_owned(),
        with_delimiter(";"),
        with_delimiter("\t"),
        with_delimiter("|"),
        format!("sep=;\n{}", with_delimiter(";")),
        format!("News export,,\n,,\n{TABLE},,\n\n"),
        format!("Exported by,Li,today\n\n{TABLE}"),
        TABLE.replace("\n8", "\n\n,,\nid,date,body\n8"),
        TABLE.replace("id,date,body", "\"ID\", date ,Body,,"),
    ] {
        for bytes in resaved(&table).into_iter().chain([table.clone().into()]) {
            assert_eq!(read_lines(bytes).unwrap(), expected, "{table}");
        }
    }
}

#[test]
fn space_after_each_delimiter_is_dropped_and_empty_file_has_no_rows() {
    assert_eq!(
        read_lines("id, body\n1, Li left.\n").unwrap(),
        [r#"{"id":"1","text":"Li left.","events":[]}"#]
    );
    assert!(read_lines("\n").unwrap().is_empty());
}

#[test]
fn unnamed_repeated_and_reserved_columns_are_kept() {
    let lines = read_lines(",tag,tag,text,body,last\n0,a,b,title,Li left.\n").unwrap();
    let expected = r#"{"text":"Li left.","column_1":"0","tag":"a","tag_3":"b","input_text":"title","last":"","events":[]}"#;
    assert_eq!(lines, [expected]);
}

#[test]
fn unquoted_text_keeps_its_commas_and_quotes() {
    let tsv = "id\ttext\n1\t\"No,\" she said.\n2\tA 5\" nail.\n";
    assert_eq!(shown(&read(tsv, None).unwrap()), ["\"No,\" she said.", "A 5\" nail."]);
    let one_column = "text\nLi, 41; left.\n\"A, b\"\n\"No,\" she said.\n";
    assert_eq!(
        shown(&read(one_column, Some(Format::Csv)).unwrap()),
        ["Li, 41; left.", "A, b", "\"No,\" she said."]
    );
}

#[test]
fn invalid_table_is_an_error_with_the_line() {
    for (table, expected) in [
        (
            &b"id,body\n1,a\n\n2,Li, 41\n"[..],
            "line 4: the header has 2 columns, but the row that starts with \"2\" has 3",
        ),
        (b"id,body\n1,a\nb\n", "line 3: the header has 2 columns"),
        (b"id,body\n1,\"a\n2,b\n", "line 2: the row from here to line 3 has an unbalanced quote"),
        (b"id,body\n1,\"a\n2,\"b\"\n", "line 2: the row from here to line 3"),
        (b"id,body\n1,muri\xF3\n", "line 2: the text is not UTF-8"),
        (b"body,Body\na,b\n", "line 1: `body` must name exactly one column"),
        (b"id;content\n1;a\n", r#"`body` is missing; the columns here are ["id", "content"]"#),
        (b"id,part,content\n1,head,a\n2,body,b\n3,foot,c\n", "`body` is missing"),
        (b"body,start,end,type\nLi left,3,7,Go\n", "`start` holds span annotations"),
        (b"body,marks\nLi left,\"[(3, 7, 'Go')]\"\n", "`marks` holds span annotations"),
    ] {
        let message = read_lines(table).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn skip_invalid_continues_after_a_bad_row() {
    let options =
        ReadOptions { skip_invalid: true, purpose: Purpose::Text, ..ReadOptions::default() };
    let imported = read_with(b"id,text\n1,a,b\n2,\"muri\xF3\nayer\"\n3,c\n", &options).unwrap();
    let documents = &imported.corpus.documents;
    assert_eq!((imported.report.invalid_records, documents.len()), (2, 3));
    assert_eq!((documents[0].id.as_deref(), &*documents[2].text), (Some("1"), "c"));
}
