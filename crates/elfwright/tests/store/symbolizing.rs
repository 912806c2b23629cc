//! `POST /symbolize`.

use serde_json::{Value, json};
use testkit::Text;

use crate::common::pprof::{locations, write_profile};
use crate::mock::{Mock, response};
use crate::world::World;

on_folder_and_s3!(
    each_request_sees_the_store_as_it_is_now,
    a_damaged_build_fails_only_its_own_addresses,
);

fn id_of(w: &World, file: &str) -> String {
    w.sh(format!("printf $(id_of {file})"))
}

/// The answers for each build.
fn post(w: &World, request: Value) -> Vec<Vec<Value>> {
    w.write("request.json", request.to_string());
    let reply: Value = serde_json::from_str(&w.sh("post @request.json -f")).unwrap();
    let builds = reply["builds"].as_array().unwrap().iter();
    builds.map(|build| build["answers"].as_array().unwrap().clone()).collect()
}

/// For `main` in each file: its name and line, or else the code of the reason.
fn main_in(w: &World, files: &[&str]) -> Vec<String> {
    let asked = |file: &&str| {
        let address = w.sh(format!("printf $(address_of {file} main)"));
        json!({ "build_id": id_of(w, file), "addresses": [address] })
    };
    let describe = |answers: Vec<Value>| match &answers[0]["frames"][0] {
        Value::Null => answers[0]["reason"]["code"].as_str().unwrap().to_owned(),
        frame => format!("{}:{}", frame["function"].as_str().unwrap(), frame["line"]),
    };
    post(w, json!({ "builds": Vec::from_iter(files.iter().map(asked)) }))
        .into_iter()
        .map(describe)
        .collect()
}

#[test]
fn addresses_and_offsets_get_the_frames_that_llvm_gives() {
    let mut w = World::folder();
    w.sh("g++ -g -no-pie -x c++ prog.c -o prog; publish prog");
    let _server = w.serve("");
    let start = w.sh("printf %d $(address_of prog _ZL13hidden_helperi)").parse::<u64>().unwrap();
    let addresses = Vec::from_iter((start..start + 24).map(|address| format!("{address:#x}")));
    let offsets = Vec::from_iter((start..start + 24).map(|address| address - 0x40_0000));
    let id = id_of(&w, "prog");
    let build = json!({ "build_id": id, "addresses": addresses, "offsets": offsets });
    let answers = post(&w, json!({ "builds": [build] })).remove(0);

    let describe = |answer: &Value| {
        let frames = answer["frames"].as_array().unwrap().iter().map(|frame| {
            let [function, file] = ["function", "file"].map(|key| frame[key].as_str().unwrap());
            format!("{function}\n{file}:{}:{}\n", frame["line"], frame["column"])
        });
        String::from_iter(frames) + "\n"
    };
    let llvm = w.sh(format!("llvm-symbolizer-22 -e prog {}", addresses.join(" ")));
    assert_eq!(&String::from_iter(answers.iter().map(describe)), llvm.repeat(2).has("twice"));
    let verb = format!("elfwright symbolize --json --store store --build-id {id} {start:#x}");
    assert_eq!(answers[0], serde_json::from_str::<Value>(&w.sh(verb)).unwrap());
    assert_eq!(answers[24]["module_address"], addresses[0]);

    let build = json!({ "build_id": id.to_uppercase(), "addresses": ["\"no", start] });
    let answers = post(&w, json!({ "builds": [build], "demangle": false })).remove(0);
    assert_eq!(answers[0]["reason"]["code"], "not_an_address");
    answers[1].to_string().has(r#""function":"_ZL13hidden_helperi""#);
    assert_eq!(w.sh("metric symbolized_addresses_total; metric cache_opens_total"), "501");
}

fn each_request_sees_the_store_as_it_is_now(mut w: World) {
    w.build_dwz_pair();
    w.sh("publish a");
    let _server = w.serve("");
    assert_eq!(main_in(&w, &["prog", "a"]), ["no_debug_info", "main:4"]);
    w.sh("publish prog --keep symbols");
    assert_eq!(main_in(&w, &["prog"]), ["main:null"]);
    w.sh("publish prog");
    assert_eq!(main_in(&w, &["prog"]), ["main:4"]);
    w.sh("store remove $(id_of prog)");
    assert_eq!(main_in(&w, &["prog"]), ["no_debug_info"]);
    w.sh("gcc -rdynamic prog.c -o exporter; strip exporter -o bare; publish bare");
    assert_eq!(main_in(&w, &["exporter"]), ["main:null"]);
}

fn a_damaged_build_fails_only_its_own_addresses(mut w: World) {
    w.sh("for n in 0 2 3; do gcc -g -O$n prog.c -Wl,--build-id=0xabcdef0$n -o prog$n; done
          publish prog prog0 prog2 prog3 --keep symbols --compress none");
    let _server = w.serve("");
    w.tamper(&w.blob_of("prog0"), None);
    let size = w.sh("get prog2 debuginfo | wc -c").trim().parse().unwrap();
    w.tamper(&w.blob_of("prog2"), Some(&"x".repeat(size)));
    w.tamper("builds/ab/abcdef03.symbols", Some("{"));
    let found = main_in(&w, &["prog0", "prog2", "prog", "prog3"]);
    assert_eq!(found, ["damaged", "damaged", "main:null", "damaged"]);
    w.sh("post @request.json").lacks("blobs/");
    w.sh("cat server.log").has("blobs/");
}

#[test]
fn the_index_answers_and_if_it_is_damaged_the_debug_file_does() {
    let mut w = World::folder();
    w.sh("gcc -g -O2 prog.c -o other; publish prog other");
    let _server = w.serve("");
    w.tamper(&w.blob_of("prog"), None);
    w.sh(r#"hash=$(grep -ohP '"blake3":"\K\w+' store/builds/*/$(id_of other).index*)
            index=store/blobs/${hash:0:2}/$hash
            head -c $(stat -c %s $index) /dev/zero > zeros; mv zeros $index"#);
    assert_eq!(main_in(&w, &["prog", "other"]), ["main:4"; 2]);
}

#[test]
fn no_path_in_a_profile_or_in_a_stored_file_is_opened() {
    let mut w = World::folder();
    w.build_dwz_pair();
    w.sh("publish a; find store/builds -name \"$(id_of a).index*\" -o -name \"$(id_of common.dwz).*\" | xargs rm");
    let _server = w.serve("");
    let main = |file| w.sh(format!("printf $(address_of {file} main)"));
    let rows = [format!("$PWD/prog - 0 0 0 {}", main("prog"))];
    write_profile(&w, "", &[&rows[0]]);
    w.sh("post @in.pb -f -o out.pb -D -").has("elfwright-named: 0").has("elfwright-unnamed: 1");
    assert_eq!(locations(&w, "out.pb"), [""]);
    let build = json!({ "build_id": id_of(&w, "a"), "addresses": [main("a")] });
    assert_eq!(post(&w, json!({ "builds": [build] }))[0][0]["reason"]["code"], "missing_part");
}

#[test]
fn what_the_store_lacks_comes_from_upstream_with_its_dwz_file() {
    let mut w = World::folder();
    w.build_dwz_pair();
    w.sh("elfwright publish a --store far");
    let far = w.serve_with("--store far --listen 127.0.0.1:0");
    let _near = w.serve(&format!("--upstream http://{}", far.address));
    assert_eq!(main_in(&w, &["a", "b"]), ["main:4", "no_debug_info"]);
    w.sh("store verify").has("2 builds");

    let broken = Mock::new(|_| response("500 Broken", b""));
    let _other = w.serve(&format!("--upstream {}", broken.url));
    assert_eq!(main_in(&w, &["a", "b"]), ["main:4", "search_failed"]);
    w.sh("publish prog --keep lines");
    assert_eq!(main_in(&w, &["prog"]), ["main:4"]);
    broken.requests().concat().has(id_of(&w, "b")).lacks(id_of(&w, "prog"));
}

#[test]
fn builds_are_closed_to_stay_within_the_cache_size() {
    let mut w = World::folder();
    w.sh("gcc -g -O2 prog.c -o other; publish prog other");
    let _server = w.serve("--cache-size 1");
    assert_eq!(main_in(&w, &["prog", "other", "prog"]), ["main:4"; 3]);
    assert_eq!(w.sh("metric cache_opens_total; metric cache_drops_total"), "32");
}

#[test]
fn a_request_that_is_malformed_or_too_large_is_told_so() {
    let mut w = World::folder();
    w.sh("publish prog");
    let _server = w.serve("");
    let outcome = |body: &str| w.sh(format!("{body} > body; post @body -w ' %{{http_code}}'"));
    outcome(r#"printf '\xef\xbb\xbf {"builds": []}\r\n'"#).has("{\"builds\":[]}\n 200");
    outcome("true").has("no JSON object").has(" 400");
    outcome("cat prog").has("not a pprof profile").has(" 400");
    outcome(r#"echo '{"builds": [{"build_id": "xy"}]}'"#).has("in hex").has(" 400");
    outcome(r#"echo '{"builds": [{"build_id": "ab", "address": []}]}'"#).has("`address`");
    outcome(r#"echo '{"builds": [{"build_id": "ab", "offsets": [-1]}]}'"#).has("not negative");

    let batch = |count| {
        format!(
            r#"printf '{{"builds": [{{"build_id": "ab", "offsets": [%s]}}]}}' $(seq -s, {count})"#
        )
    };
    outcome(&batch(5000)).has(r#""address":"0x1388""#).has("]}]}\n 200");
    outcome(&batch(100_001)).has("100000 addresses").has(" 413");
    outcome("head -c 33M /dev/zero").has("32 MiB").has(" 413");
    w.sh("post @body -H 'Transfer-Encoding: chunked'").has("32 MiB");
    outcome("{ head -c 1M /dev/zero | gzip > part; cat $(yes part | head -257); }").has(" 413");
    w.sh("curl -si $URL/symbolize").has("405").has("allow: POST");
}
