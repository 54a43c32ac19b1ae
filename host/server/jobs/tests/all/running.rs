//! What a job is given, what it leaves, and how it is stopped.

use std::time::Duration;

use sluicebox_jobs::{EVERYONE, Message, Mount, NewJob, Severity, Status};

use crate::support::{Gate, MB, Site, eventually, needing, outputs, refusal};

in_both_modes!(
    a_job_leaves_messages_outputs_and_a_report,
    a_failed_job_has_no_outputs_and_is_not_repeated,
    a_job_gets_its_grants_and_nothing_of_its_environment,
    messages_come_while_it_runs_and_are_limited,
    a_running_job_is_never_said_to_be_complete,
    queued_and_running_jobs_are_cancelled,
    the_time_limit_stops_a_manual_job_so_that_the_next_runs,
    needs_are_learned_from_earlier_runs,
    a_job_that_outgrows_a_learned_need_runs_again_with_more,
    a_large_output_survives_whole,
);

async fn a_job_leaves_messages_outputs_and_a_report(site: Site) {
    let (cluster, _worker) = (&site.cluster, site.worker(|_| {}).await);
    let script = r#"say warning "read $PWD/in.csv"; write 'out/a b#é.csv' <in.csv; sed "s|$PWD|HERE|" "$values" | write answers"#;
    let request = NewJob {
        answers: vec![("a\"b".to_owned(), "<1> &\n2".to_owned())],
        inputs: vec![site.input("table", "in.csv", "x,y")],
        ..site.workflow(script).await
    };
    let job = site.run(&request).await;
    assert_eq!((job.status, job.attempt, job.peak_memory, &job.error), (Status::Succeeded, 1, Some(1000), &None));
    let answers = r#"answers: <WizardValues><Value name="a&#34;b">&#60;1&#62; &#38;&#10;2</Value><Value name="table">HERE/in.csv</Value></WizardValues>"#;
    assert_eq!(outputs(cluster, &job).await, [answers, "out/a b#é.csv: x,y"]);
    let said = Message {
        node: Some("3".into()),
        tool: Some("Join".into()),
        row: Some(7),
        ..Message::new(Severity::Warning, "read in.csv")
    };
    let wrote = |name| Message::new(Severity::Info, format!("wrote {name}"));
    assert_eq!(cluster.messages(&job.id, 0).await.unwrap(), [said, wrote("out/a b#é.csv"), wrote("answers")]);
    assert_eq!(cluster.report(&job).await.unwrap().bytes().await.unwrap(), b"<p>Report\n");

    let (other, output) = (site.run(&request).await, &cluster.outputs(&job.id).await.unwrap()[0]);
    assert_eq!(refusal(cluster.output(&other, &output.id).await), "there is no such output");
    let home = site.path("data/work").read_dir().unwrap().next().unwrap().unwrap().path();
    eventually(async || home.read_dir().unwrap().next().is_none().then_some(())).await;
}

async fn a_failed_job_has_no_outputs_and_is_not_repeated(site: Site) {
    let _worker = site.worker(|_| {}).await;
    let job = site.run(&site.workflow("echo x | write x; fail first; fail second").await).await;
    assert_eq!((job.status, job.attempt, job.has_report), (Status::Failed, 1, true));
    assert_eq!(job.error.as_deref(), Some("tool 3 (Join): row 7: first"));
    assert!(outputs(&site.cluster, &job).await.is_empty());
    let silent = site.run(&site.workflow("echo it broke >&2; exit 101").await).await;
    assert_eq!(site.texts(&silent).await, ["the engine ended with exit status: 101: it broke"]);
}

async fn a_job_gets_its_grants_and_nothing_of_its_environment(site: Site) {
    let mount = |path: &str, write, known_as: Option<&str>| Mount {
        path: path.into(),
        write,
        known_as: known_as.map(Into::into),
    };
    site.set_rules(|rules| {
        rules.mounts =
            vec![mount("/mnt/in", false, None), mount("/mnt/out", true, None), mount("/mnt/z", false, Some("Z:"))];
        rules.allow_net = vec!["api.example".to_owned()];
    })
    .await;
    std::fs::create_dir_all(site.path("data/config/sluicebox")).unwrap();
    let connections = "connections: {sales: {postgres: {password_env: CARGO_PKG_NAME}}}";
    std::fs::write(site.path("data/config/sluicebox/settings.yaml"), connections).unwrap();
    let _worker = site.worker(|_| {}).await;
    let script = r#"echo "$arguments" | write arguments; tr '\0' '\n' </proc/$$/environ | grep -v ^TZ | grep -v ^SSL | cut -d= -f1 | sort | xargs | write names
        write settings <"$XDG_CONFIG_HOME/sluicebox/settings.yaml""#;
    let request = needing(174, &site.workflow(script).await);
    let seen = outputs(&site.cluster, &site.run(&request).await).await;
    assert!(!seen[0].contains("--allow") && !seen[0].contains("--map") && !seen[2].contains("sales"), "{seen:?}");
    assert_eq!(seen[1], "names: HOME TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME");

    for (resource, _) in site.cluster.resources().await.unwrap() {
        site.cluster.set_grant(&resource, EVERYONE, EVERYONE, true).await.unwrap();
    }
    let seen = outputs(&site.cluster, &site.run(&request).await).await;
    let grants = "--allow-net=api.example --allow-read /mnt/in --allow-write /mnt/out --map-read Z:=/mnt/z --json --memory=104857600 --threads=2";
    assert!(seen[0].contains(grants) && seen[0].contains("--low-priority") && seen[2].contains("sales"), "{seen:?}");
    assert_eq!(seen[1], "names: CARGO_PKG_NAME HOME TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME");
}

async fn messages_come_while_it_runs_and_are_limited(site: Site) {
    let (_worker, gate) = (site.worker(|_| {}).await, Gate::new(site.path("gate")));
    let script =
        format!("say info first; wait_at {}; for n in $(seq 10004); do say info $n; done; fail last", gate.0.display());
    let job = site.start(&site.workflow(&script).await).await;
    eventually(async || (site.texts(&job).await == ["first"]).then_some(())).await;
    gate.open().await;
    site.end_of(&job).await;
    let last: Vec<_> = site.cluster.messages(&job.id, 9_999).await.unwrap().into_iter().map(|said| said.text).collect();
    assert_eq!(last, ["9999", "last", "5 more messages were left out: a job keeps 10,000, or 8 MB"]);
}

async fn a_running_job_is_never_said_to_be_complete(site: Site) {
    let (_worker, gate) = (site.worker(|_| {}).await, Gate::new(site.path("gate")));
    let script = format!("progress 0.5; wait_at {0}; progress 1; say info read; wait_at {0}-end", gate.0.display());
    let _end = Gate::new(site.path("gate-end"));
    let job = site.start(&site.workflow(&script).await).await;
    eventually(async || (site.now(&job).await.percent == Some(50)).then_some(())).await;
    gate.open().await;
    eventually(async || (site.texts(&job).await == ["read"]).then_some(())).await;
    assert_eq!(site.now(&job).await.percent, None);
}

async fn queued_and_running_jobs_are_cancelled(site: Site) {
    let (cluster, _worker) = (&site.cluster, site.worker(|options| options.jobs = Some(1)).await);
    let (request, _gate) = site.gated().await;
    let (running, queued) = (site.start(&request).await, site.submit(&request).await);
    let next = site.submit(&site.workflow("").await).await;
    assert_eq!(cluster.cancel(&queued.id, None).await.unwrap().status, Status::Cancelled);
    assert!(cluster.cancel(&running.id, None).await.unwrap().is_cancelling);
    assert_eq!(site.end_of(&running).await.status, Status::Cancelled);
    assert_eq!(site.end_of(&next).await.status, Status::Succeeded);
    assert_eq!(site.now(&queued).await.attempt, 0);
    assert_eq!(refusal(cluster.cancel(&next.id, None).await), "the job has finished already");
}

/// Alteryx Server's limit covers only scheduled jobs.
async fn the_time_limit_stops_a_manual_job_so_that_the_next_runs(site: Site) {
    site.set_rules(|rules| rules.time_limit = Duration::from_secs(1)).await;
    let (endless, _gate) = site.gated().await;
    let endless = site.submit(&NewJob { time_limit: Some(Duration::from_hours(1)), ..endless }).await;
    let next = site.submit(&site.workflow("").await).await;
    let _worker = site.worker(|options| options.jobs = Some(1)).await;
    let (next, endless) = (site.end_of(&next).await, site.now(&endless).await);
    assert_eq!((endless.status, next.status), (Status::TimedOut, Status::Succeeded));
    assert_eq!(endless.error.as_deref(), Some("the job was stopped at its time limit of 1s"));
}

async fn needs_are_learned_from_earlier_runs(site: Site) {
    let _worker = site.worker(|_| {}).await;
    let needs = async |script: String| {
        let request = site.workflow(&script).await;
        [site.run(&request).await, site.run(&request).await].map(|job| job.need.unwrap() / MB)
    };
    // A first run has a quarter of the worker.
    assert_eq!(needs(String::new()).await, [256, 128]);
    assert_eq!(needs(format!("peak={}", 192 * MB)).await, [256, 288]);
    assert_eq!(needs(format!("spilled=1 to_avoid_spill={}", 520 * MB)).await, [256, 640]);
    assert_eq!(needs(format!("spilled=1 to_avoid_spill={}", 9000 * MB)).await, [256, 896]);
}

async fn a_job_that_outgrows_a_learned_need_runs_again_with_more(site: Site) {
    let _worker = site.worker(|_| {}).await;
    let request = site.workflow(&format!("[ $memory -gt {} ] || {{ out_of_memory=true; fail full; }}", 500 * MB)).await;
    let job = site.run(&request).await;
    assert_eq!((job.status, job.attempt, job.need), (Status::Succeeded, 2, Some(896 * MB)));
    let declared = site.run(&needing(200, &request)).await;
    assert_eq!((declared.status, declared.attempt), (Status::Failed, 1));
}

/// It takes several parts on S3.
async fn a_large_output_survives_whole(site: Site) {
    let _worker = site.worker(|_| {}).await;
    let job = site.run(&site.workflow("seq 2500000 | write numbers; : | write void").await).await;
    let numbers: Vec<String> = (1..=2_500_000).map(|number| number.to_string()).collect();
    assert!(outputs(&site.cluster, &job).await == [format!("numbers: {}", numbers.join("\n")), "void: ".to_owned()]);
}
