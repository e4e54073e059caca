//! Flame graphs, collapsed stacks and pprof.

mod pprof;

use std::collections::BTreeMap;
use std::io::{self, Write};

use inferno::flamegraph::color::{MultiPalette, Palette};

use crate::base::text::is_unsafe_in_a_stack;
use crate::report::{ProfileComparison, SampledFrame, SampledKind, Samples};

impl ProfileComparison {
    /// Writes the second profile's flame graph as SVG, red where it takes longer than the first and blue where less.
    pub fn write_flame_graph(&self, output: impl Write) -> io::Result<()> {
        let lines: Vec<_> =
            self.stacks.iter().map(|it| format!("{} {:.0} {:.0}", it.name, it.a_ms.ceil(), it.b_ms.ceil())).collect();
        let mut options = inferno::flamegraph::Options::default();
        options.title = format!("{:.0} ms against {:.0} ms", self.total.b_ms, self.total.a_ms);
        options.count_name = "ms".to_owned();
        inferno::flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), output)
    }
}

impl Samples {
    /// Writes one line for each stack, `outer;inner count` or with bytes, as flame graph tools read them.
    pub fn write_collapsed(&self, mut output: impl Write) -> io::Result<()> {
        self.collapsed(|_| "").iter().try_for_each(|line| writeln!(output, "{line}"))
    }

    /// Writes a flame graph as SVG: Java code is green, inlined code aqua, and native code yellow or red.
    pub fn write_flame_graph(&self, output: impl Write) -> io::Result<()> {
        let lines = self.collapsed(|frame| match frame.kind {
            SampledKind::Interpreted | SampledKind::Compiled => "_[j]",
            SampledKind::Inlined => "_[i]",
            _ => "",
        });
        if lines.is_empty() {
            return Err(io::Error::other("there are no samples, so there is nothing to draw"));
        }
        let mut options = inferno::flamegraph::Options::default();
        options.colors = Palette::Multi(MultiPalette::Java);
        options.title = format!("{} samples in {:.1} s", self.samples, self.duration_seconds);
        if self.bytes.is_some() {
            options.count_name = "bytes".to_owned();
        }
        inferno::flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), output)
    }

    fn collapsed(&self, suffix: impl Fn(&SampledFrame) -> &'static str) -> Vec<String> {
        let mut stacks = BTreeMap::<String, u64>::new();
        for stack in &self.stacks {
            let names: Vec<_> =
                stack.frames.iter().map(|it| it.method.replace(is_unsafe_in_a_stack, "_") + suffix(it)).collect();
            *stacks.entry(names.join(";")).or_default() += stack.bytes.unwrap_or(stack.samples);
        }
        stacks.into_iter().map(|(stack, samples)| format!("{stack} {samples}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::profiler::tallied;

    #[test]
    fn a_hostile_name_stays_one_frame_of_text() {
        let report = tallied(&[(&["a;b\n\x1b<script>evil</script>", "main"], 1, 0, 7)]);
        let (mut collapsed, mut svg) = (Vec::new(), Vec::new());
        report.write_collapsed(&mut collapsed).unwrap();
        report.write_flame_graph(&mut svg).unwrap();
        assert_eq!(str::from_utf8(&collapsed).unwrap(), "main;a_b__<script>evil</script> 7\n");
        let svg = str::from_utf8(&svg).unwrap();
        assert!(svg.contains("&lt;script&gt;evil") && !svg.contains("<script>evil"));
    }
}
