//! Reading reports, with failures that show what was there.

use serde_json::Value;

/// A hexadecimal number, with or without `0x`.
#[track_caller]
pub fn hex(text: &str) -> u64 {
    let Ok(number) = u64::from_str_radix(text.trim().trim_start_matches("0x"), 16) else { panic!("not hex: {text}") };
    number
}

/// One value for each line, as `batch` prints its reports.
pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub trait Json {
    fn items(&self) -> &[Value];
    fn string(&self) -> &str;
    fn number(&self) -> u64;
    /// Reports give addresses as hexadecimal strings.
    fn address(&self) -> u64;
    /// The first object in this array whose `key` is `value`.
    fn row(&self, key: &str, value: impl Into<Value>) -> &Value;
    /// The string under `key` in each object of this array.
    fn column(&self, key: &str) -> Vec<&str>;
}

impl Json for Value {
    #[track_caller]
    fn items(&self) -> &[Value] {
        let Some(items) = self.as_array() else { panic!("not an array: {self}") };
        items
    }

    #[track_caller]
    fn string(&self) -> &str {
        let Some(string) = self.as_str() else { panic!("not a string: {self}") };
        string
    }

    #[track_caller]
    fn number(&self) -> u64 {
        let Some(number) = self.as_u64() else { panic!("not a whole number: {self}") };
        number
    }

    #[track_caller]
    fn address(&self) -> u64 {
        hex(self.string())
    }

    #[track_caller]
    fn row(&self, key: &str, value: impl Into<Value>) -> &Value {
        let value = value.into();
        let Some(row) = self.items().iter().find(|row| row[key] == value) else {
            let present: Vec<_> = self.items().iter().take(50).map(|row| row[key].to_string()).collect();
            panic!("no row has {key} = {value}; the first of {} have {}", self.items().len(), present.join(", "))
        };
        row
    }

    #[track_caller]
    fn column(&self, key: &str) -> Vec<&str> {
        self.items().iter().map(|row| row[key].string()).collect()
    }
}
