//! How quantities are written for people.

/// `1,234,567`
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut grouped = String::with_capacity(digits.len() * 4 / 3);
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 thread`, `1,024 threads`
pub fn counted(value: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(value), if value == 1 { one } else { many })
}

/// `512 B`, `1.5 MiB`
pub fn bytes(value: u64) -> String {
    if value < 1024 {
        return format!("{value} B");
    }
    let mut scaled = value as f64;
    let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].into_iter().find(|_| {
        scaled /= 1024.0;
        scaled < 1023.95
    });
    format!("{scaled:.1} {}", unit.unwrap_or("EiB"))
}

/// `part / whole`, or 0 where there is no whole.
pub fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// `12.5%` for 0.125
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// `340 µs`, `12.5 ms`, `3.20 s`, `5m 07s`, `2h 05m`, `3d 04h`
pub fn seconds(value: f64) -> String {
    let whole = value as u64;
    match value {
        0.0 => "0 s".to_owned(),
        ..0.0 => format!("-{}", seconds(-value)),
        ..0.001 => format!("{:.0} µs", value * 1e6),
        ..1.0 => format!("{:.1} ms", value * 1e3),
        ..60.0 => format!("{value:.2} s"),
        ..3600.0 => format!("{}m {:02}s", whole / 60, whole % 60),
        ..86400.0 => format!("{}h {:02}m", whole / 3600, whole / 60 % 60),
        _ => format!("{}d {:02}h", whole / 86400, whole / 3600 % 24),
    }
}

/// `0.25`, `12.5`, `1,250`
pub fn number(value: f64) -> String {
    let sign = if value < 0.0 { "-" } else { "" };
    match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => format!("{sign}{}", count(size.round() as u64)),
        10.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

/// A bar exactly `width` columns wide. Any share above zero leaves a mark.
pub fn bar(share: f64, width: usize) -> String {
    const PARTIAL: [char; 8] = [' ', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];
    let eighths = ((share.clamp(0.0, 1.0) * (width * 8) as f64).round() as usize).max(usize::from(share > 0.0));
    (0..width).map(|column| PARTIAL.get(eighths.saturating_sub(column * 8)).copied().unwrap_or('█')).collect()
}

/// Blocks from empty to full, in eighths.
pub(crate) const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The last `width` values, scaled from zero to their maximum, and right-aligned in `width` columns.
pub fn sparkline(values: &[f64], width: usize) -> String {
    let shown = &values[values.len().saturating_sub(width)..];
    let peak = shown.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let marks: String = shown.iter().map(|value| LEVELS[((value / peak * 8.0).ceil() as usize).clamp(1, 8)]).collect();
    format!("{marks:>width$}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quantities_change_unit_at_their_boundaries() {
        assert_eq!([count(0), count(999), count(1000), count(1_234_567)], ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([bytes(1023), bytes(1024), bytes((1 << 20) - 1)], ["1023 B", "1.0 KiB", "1.0 MiB"]);
        assert_eq!(bytes(u64::MAX), "16.0 EiB");
        assert_eq!([seconds(0.00034), seconds(0.0125), seconds(307.0)], ["340 µs", "12.5 ms", "5m 07s"]);
        assert_eq!([number(0.25), number(-12.54), number(1250.4), number(3.0)], ["0.25", "-12.5", "1,250", "3"]);
    }

    #[test]
    fn a_tiny_share_still_shows() {
        assert_eq!([bar(0.0, 2), bar(1e-9, 2), bar(0.75, 2)], ["  ", "▏ ", "█▌"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn pictures_are_as_wide_as_asked(values in prop::collection::vec(prop::num::f64::ANY, 1..40), width in 0..30usize) {
            prop_assert_eq!(bar(values[0], width).chars().count(), width);
            prop_assert_eq!(sparkline(&values, width).chars().count(), width);
        }
    }
}
