//! One link of a real core is cut so that a list of the VM's still looks well formed. No view may take it for whole.

use super::catalogue::showcase;
use super::damage::CoreFile;
use crate::support::*;

struct Surgeon<'a> {
    core: &'a Core,
    types: Value,
    file: CoreFile,
}

impl Surgeon<'_> {
    fn member(&self, owner: &str, name: &str) -> &Value {
        self.types["types"].row("name", owner)["fields"].row("name", name)
    }

    fn place(&self, base: u64, owner: &str, name: &str) -> u64 {
        base + self.member(owner, name)["offset"].number()
    }

    fn variable(&self, owner: &str, name: &str) -> u64 {
        self.member(owner, name)["address"].address()
    }

    /// With the word at `at` replaced, each command must fail or warn.
    #[track_caller]
    fn cut(&mut self, at: u64, word: u64, commands: &[&str]) {
        self.file.store(at, word);
        for command in commands {
            self.core.rsa(command).current_dir(self.core.dir()).run().exits_with_one_of(&[1, 3]);
        }
        self.file.repair();
    }
}

fn a_list_that_ends_early_is_never_whole(jdk: &Jdk) {
    let Some(core) = showcase(jdk).flags("-XX:+UseG1GC").start_and_settle().into_core() else { return };
    let mut surgeon = Surgeon { types: core.json("types"), file: CoreFile::open(&core.path, 0), core: &core };
    let with_classes = ["classes", "sites", "hprof -o heap.hprof", "histo --live", "retained"];

    let loader = surgeon.file.load(surgeon.variable("ClassLoaderDataGraph", "_head"));
    surgeon.cut(surgeon.place(loader, "ClassLoaderData", "_next"), 0, &["loaders", "classes"]);

    let class = core.json("classes java.util.HashMap")["classes"][0]["address"].address();
    // A class in its first state is still being parsed, and no view lists it.
    let state = surgeon.place(class, "InstanceKlass", "_init_state");
    let (word, shift) = (state & !7, 8 * (state % 8));
    surgeon.cut(word, surgeon.file.load(word) & !(0xff << shift), &["classes"]);

    let link = if jdk.release == 8 { "_next_sibling" } else { "_next_link" };
    let class = if jdk.release == 8 { surgeon.file.load(surgeon.place(class, "Klass", "_super")) } else { class };
    surgeon.cut(surgeon.place(class, "Klass", link), 0, &with_classes);

    let with_threads = ["threads", "histo --live"];
    if jdk.release <= 11 {
        let newest = surgeon.file.load(surgeon.variable("Threads", "_thread_list"));
        surgeon.cut(surgeon.place(newest, "JavaThread", "_next"), 0, &with_threads);
    } else {
        let list = surgeon.file.load(surgeon.variable("ThreadsSMRSupport", "_java_thread_list"));
        let length = surgeon.place(list, "ThreadsList", "_length");
        surgeon.cut(length, surgeon.file.load(length) - 1, &with_threads);
    }

    for in_its_size in [false, true] {
        surgeon.file.spoil_a_threads_note(in_its_size);
        core.rsa("threads").run().exits(3).complains("are damaged");
        surgeon.file.repair();
    }

    let flags = surgeon.variable(if jdk.release == 8 { "Flag" } else { "JVMFlag" }, "numFlags");
    surgeon.cut(flags, surgeon.file.load(flags) - 20, &["flags"]);

    if jdk.release > 8 {
        let heaps = surgeon.file.load(surgeon.variable("CodeCache", "_heaps"));
        let base = if jdk.release == 11 { "GenericGrowableArray" } else { "GrowableArrayBase" };
        let length = surgeon.place(heaps, base, "_len");
        surgeon.cut(length, surgeon.file.load(length) & !0xffff_ffff, &["nmethods"]);
    }

    // A block's header is its length and whether it is used.
    let block_size = surgeon.types["types"].row("name", "HeapBlock")["size"].number();
    let block = core.json("nmethods")["nmethods"][3]["address"].address() - block_size;
    let used = surgeon.place(block, "HeapBlock::Header", "_used");
    surgeon.cut(used, surgeon.file.load(used) & !0xff, &["nmethods", "codecache --blobs"]);

    let book = core.json("objects Showcase$Book")["objects"][0]["address"].address();
    let class_word = if core.json("info")["compact_headers"] == true { book } else { book + 8 };
    surgeon.cut(class_word, 1, &["histo", "histo --live", "retained", "hprof -o heap.hprof"]);
}
on_key_jdks!(a_list_that_ends_early_is_never_whole);

/// The JDK's archive of classes is a mapped file, to which the VM writes.
fn a_mapped_file_does_not_stand_in_for_lost_pages(jdk: &Jdk) {
    let Some(core) = showcase(jdk).flags("-Xshare:on").start_and_settle().into_core() else { return };
    let class = core.json("classes java.util.HashMap")["classes"][0]["address"].address();
    CoreFile::open(&core.path, 0).lose_from(class);
    core.rsa("classes").run().exits_with_one_of(&[1, 3]).complains("was left out of the dump");
}
on_key_jdks!(only [17, 27]: a_mapped_file_does_not_stand_in_for_lost_pages);
