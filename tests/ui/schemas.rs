//! The committed JSON schemas are those of today's reports.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use crate::support::*;

#[test]
fn every_view_has_its_current_schema() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/schemas");
    let mut names = BTreeSet::new();
    for view in rsa("generate schema").text().lines() {
        let (name, schema) = (format!("{}.json", view.replace(' ', "-")), rsa("generate schema").line(view).text());
        if env::var_os("RSA_WRITE_SCHEMAS").is_some() {
            fs::write(folder.join(&name), &schema).unwrap();
        }
        let is_current = fs::read_to_string(folder.join(&name)).is_ok_and(|committed| committed == schema);
        assert!(is_current, "docs/schemas/{name} is stale: run this test with RSA_WRITE_SCHEMAS=1");
        names.insert(name);
    }
    let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(files.collect::<BTreeSet<_>>(), names);
}
