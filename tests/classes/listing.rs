//! `class` and `method`.

use serde_json::json;

use super::javap;
use crate::support::*;

fn the_listing_has_what_the_source_says(jdk: &Jdk) {
    let expected = javap::members(jdk, "-v -p", [jdk.compile("Features").join("Features.class")]);
    jdk.fixture("Features").small().start().live_then_core(|target| {
        let report = target.json("class Features");
        let class = &report["classes"][0];
        check_declaration(class);
        check_fields(class);
        let price = class["methods"].row("method", "Features::price");
        check_price(price);
        assert_eq!(&target.json("method 'Features#price(I[Ljava/lang/String;)I'")["methods"], &json!([price]));
        for method in class["methods"].items().iter().filter(|method| !method["code"].is_null()) {
            check_code(method, &expected);
        }
        let note = &target.json("class 'Features$Note'")["classes"][0]["methods"];
        let defaults = ["letter", "flag", "sizes"]
            .map(|name| &note.row("method", format!("Features$Note::{name}"))["default_value"]);
        assert_eq!(defaults, ["'x'", "true", "{}"]);
        let unlinked = target.text("method 'Features$Unlinked::twice'");
        assert!(unlinked.contains("Features.counter:I") && unlinked.contains("Math::addExact(II)I"), "{unlinked}");
        let text = target.text("class Features");
        assert!(text.contains("static int counter = 42;") && !text.contains('\x1b'), "{text}");
    });
}
on_key_jdks!(the_listing_has_what_the_source_says);

fn check_declaration(class: &Value) {
    assert_eq!(class["declaration"], "public final class Features implements java.io.Serializable");
    assert_eq!(class["signature"], "<T::Ljava/lang/Comparable<TT;>;>Ljava/lang/Object;Ljava/io/Serializable;");
    let note = "@Features$Note(text=\"outer\", unit=java.util.concurrent.TimeUnit.DAYS, sizes={1L, 2L}, \
        type=int[].class, mark=@Features$Mark)";
    assert_eq!(class["annotations"], json!([note]));
    assert_eq!(class["type_annotations"], json!(["@Features$Mark on type parameter 0, bound 1"]));
    assert_eq!(
        class["inner_classes"].row("class", "Features$Twin")["flags"],
        json!(["ACC_PUBLIC", "ACC_STATIC", "ACC_FINAL"])
    );
    assert!(class["bootstrap_methods"].column("method").iter().any(|it| it.contains("LambdaMetafactory::metafactory")));
    assert_eq!(class["constant_pool"].row("value", "7000000000L")["kind"], "Long");
}

fn check_fields(class: &Value) {
    let field = |name: &str| class["fields"].row("name", name);
    assert_eq!([&field("counter")["value"], &field("greeting")["value"]], ["42", "\"hello\""]);
    assert_eq!(field("HALF")["constant_value"], "0.5d");
    assert_eq!(field("names")["annotations"], json!(["@Features$Mark"]));
    let end = class["layout"].items().iter().fold(0, |end, part| {
        assert_eq!(part["offset"], end, "{}", class["layout"]);
        end + part["size"].number()
    });
    let size = if class["layout"][0]["size"] == 8 { 24 } else { 32 };
    assert_eq!((end, &class["instance_size"]), (size, &json!(size)), "{}", class["layout"]);
    let large = class["layout"].row("field", "long Features.large");
    assert_eq!([&large["offset"], &large["size"]], [&field("large")["offset"], &json!(8)]);
}

fn check_price(price: &Value) {
    let declaration =
        "synchronized int price(int, java.lang.String...) throws java.io.IOException, java.lang.Exception";
    assert_eq!(price["declaration"], declaration);
    assert_eq!(price["parameter_annotations"], json!([["@Features$Mark"], []]));
    let code = &price["code"];
    let operands = |opcode: &str| code["instructions"].row("opcode", opcode)["operands"].string();
    let opcodes = ["invokevirtual", "getfield", "iinc_w", "ldc", "multianewarray", "newarray"];
    assert_eq!(
        opcodes.map(operands),
        ["java.lang.String::length()I", "Features.small:B", "3, 1000", "1.5f", "[[J, 2", "byte"]
    );
    assert!(operands("lookupswitch").contains(", 70000: "));
    assert_eq!(code["exception_table"][0]["class"], "java.lang.ArithmeticException");
    assert_eq!(code["locals"].row("name", "this")["signature"], "LFeatures<TT;>;");
    let handler = code["stack_map"].row("bci", code["exception_table"][0]["target"].clone());
    assert_eq!(handler["stack"], json!(["java.lang.ArithmeticException"]));
}

/// Every instruction, line and frame is one that javap lists for the method.
fn check_code(method: &Value, expected: &javap::Members) {
    let (code, descriptor) = (&method["code"], format!("descriptor: {}", method["descriptor"].string()));
    let first_line = format!("line {}: 0", code["lines"][0]["line"]);
    let lines = expected.values().find(|lines| lines.contains(&descriptor) && lines.contains(&first_line)).unwrap();
    let instruction = regex::Regex::new(r"^\d+: [a-z]\w+( #\d+)?").unwrap();
    let theirs: Vec<_> = lines.iter().filter_map(|line| Some(instruction.find(line)?.as_str())).collect();
    let ours = code["instructions"].items().iter().map(|it| {
        let constant = it["constant"].as_u64().map(|index| format!(" #{index}")).unwrap_or_default();
        format!("{}: {}{constant}", it["bci"], it["opcode"].string())
    });
    assert_eq!(ours.collect::<Vec<_>>(), theirs);
    let starting = |word: &str| lines.iter().filter(|line| line.starts_with(word)).cloned().collect::<Vec<_>>();
    let numbers = code["lines"].items().iter().map(|it| format!("line {}: {}", it["line"], it["bci"]));
    assert_eq!(numbers.collect::<Vec<_>>(), starting("line "));
    assert_eq!(code["stack_map"].items().len(), starting("frame_type").len());
}

fn records_and_nests_are_listed(jdk: &Jdk) {
    let jvm = jdk.fixture("Modern").start();
    assert_eq!(jvm.json("class Hushed")["classes"][0]["record_components"].column("name"), ["size"]);
    let report = jvm.json("class 'Modern*'");
    let class = |name: &str| report["classes"].row("name", name);
    assert_eq!(class("Modern$Shape")["permitted_subclasses"], json!(["Modern$Dot", "Modern$Path"]));
    assert_eq!(class("Modern")["nest_members"].items().len(), 3);
    assert_eq!(
        [&class("Modern$Dot")["record_components"], &class("Modern")["record_components"]],
        [&json!([]), &Value::Null]
    );
    let path = class("Modern$Path");
    assert_eq!(path["nest_host"], "Modern");
    let signatures: Vec<_> = path["record_components"].items().iter().map(|it| it["signature"].as_str()).collect();
    assert_eq!(
        signatures,
        [None, Some("Ljava/util/List<Ljava/lang/String;>;"), Some("Ljava/util/List<LModern$Dot;>;")]
    );
    assert_eq!(
        path["methods"].row("method", "Modern$Path::<init>")["parameters"].column("name"),
        ["length", "names", "dots"]
    );
}
on_key_jdks!(since 17: records_and_nests_are_listed);

fn redefined_code_is_listed_without_its_breakpoints(jdk: &Jdk) {
    let Some(agent) = c_library(jdk, "debugger") else { return };
    let jvm = jdk.fixture("Debugged").flags(&format!("'-agentpath:{}'", agent.display())).start();
    let report = jvm.json("class 'Debugged$Patient'");
    assert_eq!(report["classes"].items().len(), 1);
    let code = &report["classes"][0]["methods"].row("method", "Debugged$Patient::length")["code"]["instructions"];
    assert_eq!(code.column("opcode")[..2], ["aload_0", "invokevirtual"]);
    assert_eq!(code.column("operands")[1..3], ["java.lang.Object::toString()Ljava/lang/String;", "\"behind\""]);
}
on_key_jdks!(redefined_code_is_listed_without_its_breakpoints);

fn a_miss_names_the_nearest(jdk: &Jdk) {
    let jvm = jdk.fixture("Features").start();
    jvm.rsa("class Featurs").run().exits(1).complains("the nearest are Features");
    jvm.rsa("method Features::prise").run().exits(1).complains("the nearest are Features::price");
    jvm.rsa("classes Features --loader ap").run().exits(1).complains("loader");
    assert_eq!(jvm.json("class '[I'")["classes"][0]["declaration"], "int[]");
}
on_one_jdk!(a_miss_names_the_nearest);
