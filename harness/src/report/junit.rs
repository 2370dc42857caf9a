//! Results as JUnit XML, which CI systems show.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, Event};

use super::{CaseReport, Status, count};

/// Writes one test suite, with a test case for each capture.
pub fn write(cases: &[CaseReport], output: impl io::Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(output, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let totals =
        [("tests", cases.len()), ("failures", count(cases, Status::Fail)), ("errors", count(cases, Status::Error))]
            .map(|(name, total)| (name, total.to_string()));
    xml.create_element("testsuite")
        .with_attribute(("name", "gcn2vk"))
        .with_attributes(totals.iter().map(|(name, total)| (*name, total.as_str())))
        .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, case)))?;
    Ok(())
}

fn write_case(xml: &mut Writer<impl io::Write>, case: &CaseReport) -> io::Result<()> {
    let (name, time) = (printable(&case.case), format!("{:.3}", case.seconds));
    let element =
        xml.create_element("testcase").with_attributes([("classname", "gcn2vk"), ("name", &name), ("time", &time)]);
    let tag = match case.status {
        Status::Pass => return element.write_empty().map(drop),
        Status::Fail => "failure",
        Status::Error => "error",
    };
    let message = printable(&case.message);
    element.write_inner_content(|xml| {
        xml.create_element(tag).with_attribute(("message", &*message)).write_empty().map(drop)
    })?;
    Ok(())
}

/// XML has no way to write most control characters, even escaped.
fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'), " ")
}
