//! Baselines, shards and reports.

use std::fs;

use crate::{Workspace, break_code};

const CASES: [&str; 3] =
    ["compute/saxpy.gfx7-aco", "compute/copy_clear.gfx7-aco", "graphics/textured_triangle.gfx7-aco"];

fn spoil(workspace: &Workspace, name: &str) {
    workspace.edit(name, |capture| capture.expect[0].bytes[..1024].iter_mut().for_each(|byte| *byte ^= 0x60));
}

#[test]
fn a_baseline_fails_only_for_what_got_worse() {
    let workspace = Workspace::with(&CASES);
    spoil(&workspace, "saxpy.gfx7-aco");
    workspace.exits(1, "run cases");
    fs::copy(workspace.path("last.json"), workspace.path("base.json")).unwrap();
    assert!(workspace.succeeds("run cases --baseline base.json").stdout.contains("0 worse than the baseline"));

    spoil(&workspace, "saxpy.gfx7-aco");
    let better = workspace.succeeds("run cases --baseline base.json --debug-info").stdout;
    assert!(better.contains("saxpy.gfx7-aco: newly passes"), "{better}");
    assert!(better.contains("copy_clear.gfx7-aco: SPIR-V changed from "), "{better}");

    workspace.edit("copy_clear.gfx7-aco", break_code);
    let worse = workspace.exits(1, "run cases absent --baseline base.json").stdout;
    assert!(
        worse.contains("copy_clear.gfx7-aco: newly fails") && worse.contains("absent: is new and fails"),
        "{worse}"
    );
    assert!(workspace.exits(1, "run cases --baseline cases").stderr.contains("cannot read the results"));
}

#[test]
fn shards_merge_into_the_report_of_one_run() {
    let workspace = Workspace::with(&CASES);
    spoil(&workspace, "saxpy.gfx7-aco");
    for (shard, code) in [(1, 0), (2, 1)] {
        workspace.exits(code, &format!("run cases --shard {shard}/2 --jobs 2"));
        fs::copy(workspace.path("last.json"), workspace.path(format!("{shard}.json"))).unwrap();
    }
    let merged = workspace.exits(1, "report 2.json 1.json 2.json");
    assert_eq!(merged.statuses(), workspace.exits(1, "run cases --jobs 0").statuses());
    assert_eq!(merged.statuses(), ["pass", "fail", "pass"]);
    workspace.exits(2, "run cases --shard 0/2");
}

#[test]
fn a_case_past_its_time_limit_is_an_error_and_the_run_goes_on() {
    let finished = Workspace::with(&CASES).exits(1, "run cases --time-limit 0.000001");
    assert_eq!(finished.statuses(), ["error"; 3]);
    assert_eq!(finished.stdout.matches("time limit").count(), 3);
}

#[test]
fn reports_show_failures_first_and_keep_names_as_text() {
    let workspace = Workspace::with(&CASES);
    let name = "<b>\"it's\"&\u{1}";
    spoil(&workspace, "textured_triangle.gfx7-aco");
    workspace.edit("textured_triangle.gfx7-aco", |capture| capture.expect[0].name = Some(name.to_owned()));
    workspace.exits(1, "run cases absent --html page.html --junit results.xml");

    let page = fs::read_to_string(workspace.path("page.html")).unwrap();
    let order = Vec::from_iter(page.split("<article data-status=\"").skip(1).map(|article| &article[..4]));
    assert_eq!(order, ["fail", "erro", "pass", "pass"]);
    assert_eq!(page.matches("src=\"data:image/png;base64,iVBOR").count(), 3);
    assert!(page.contains("&lt;b&gt;&quot;it's&quot;&amp;") && !page.contains("<b>"));

    let xml = fs::read_to_string(workspace.path("results.xml")).unwrap();
    assert!(xml.contains(r#"tests="4" failures="1" errors="1""#), "{xml}");
    assert!(xml.contains("(&lt;b&gt;&quot;it&apos;s&quot;&amp; )"), "{xml}");
}
