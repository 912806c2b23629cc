//! Nothing that is made from a link is open to more people than its inputs are.

use crate::Project;

/// `shown` lists the files that hold the secret and that others may read.
const SECRET: &str = r#"umask 022
    echo 'const char key[] = "qz7-hunter2-xk9";' > key.c; gcc -c key.c hello.c; rm key.c
    shown() { find "$@" -type f -perm /044 -exec grep -l hunter2 {} + || true; }
"#;

#[test]
fn a_private_input_stays_private_through_every_verb() {
    let modes = Project::new().sh(format!(
        "{SECRET} chmod 640 key.o; record -- gcc hello.o key.o -o app; rm app
        elfwright link extract ../links -o suite >&2
        elfwright link pack suite/app -o app.tar >&2; elfwright link pack ../links -o app.zip >&2
        elfwright link extract app.tar -o again >&2
        elfwright link replay again/app -o out --keep kept --linker 'ld -Map=map' >&2
        mkdir by-tar; tar xf app.tar -C by-tar; unzip -q app.zip -d by-zip
        shown ../links suite again kept by-tar by-zip; stat -c '%a %n' suite/app app.tar app.zip out map kept"
    ));
    assert_eq!(modes, "700 suite/app\n600 app.tar\n600 app.zip\n700 out\n600 map\n700 kept\n");
}

#[test]
fn a_closed_folder_counts_unless_the_copy_is_in_it_too() {
    let modes = Project::new().sh(format!(
        "{SECRET} mkdir -m 700 closed; mv key.o closed; record -- gcc hello.o closed/key.o -o app
        elfwright link record --into closed/links -- gcc hello.o closed/key.o -o app
        elfwright link pack closed/links -o closed/in.tar >&2; elfwright link pack closed/links -o out.tar >&2
        shown ../links; stat -c '%a %n' closed/in.tar out.tar"
    ));
    assert_eq!(modes, "644 closed/in.tar\n600 out.tar\n");
}

#[test]
fn a_public_link_stays_public_until_a_file_of_its_case_is_closed() {
    let modes = Project::new().sh(format!(
        "{SECRET} record -- gcc hello.o key.o -o app; elfwright link extract ../links -o suite >&2
        find ../links suite ! -perm -044; elfwright link pack suite/app -o open.tar >&2
        find suite -name key.o -exec chmod 600 {{}} +; elfwright link pack suite/app -o closed.tar >&2
        stat -c %a open.tar closed.tar"
    ));
    assert_eq!(modes, "644\n600\n");
}

#[test]
fn an_input_that_is_closed_later_is_closed_by_the_next_recording() {
    let mode = Project::new().sh(format!(
        "{SECRET} record -- gcc hello.o key.o -o app; chmod 600 key.o; record -- gcc hello.o key.o -o app
        shown ../links; elfwright link pack ../links -o app.tar >&2; stat -c %a app.tar"
    ));
    assert_eq!(mode, "600\n");
}

#[test]
fn an_output_that_embeds_a_private_input_is_private() {
    let modes = Project::new().sh(format!(
        "{SECRET} ar rc libkey.a key.o; chmod 600 libkey.a
        record --embed -- gcc hello.o libkey.a -o app; record --embed -- ld -r hello.o libkey.a -o part.o
        record --embed -- gcc hello.c -o open; stat -c %a app part.o open"
    ));
    assert_eq!(modes, "700\n600\n755\n");
}

#[test]
fn a_private_response_file_closes_the_link() {
    let modes = Project::new().sh(format!(
        "{SECRET} echo --defsym=hunter2=1 > words; chmod 600 words
        record --embed -- ld -r hello.o @words -o part.o; elfwright link extract ../links -o suite >&2
        shown ../links suite; stat -c %a part.o"
    ));
    assert_eq!(modes, "600\n");
}
