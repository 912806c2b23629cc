//! A server whose store is in SeaweedFS.

use std::fs;

use anyhow::Result;

use super::{Bench, Row};
use crate::bench::corpus::Input;
use crate::bench::report::verdict;
use crate::process::Checked;
use crate::setup::conda;

const WEED: &str = "server -dir=weed -ip=127.0.0.1 -master.telemetry=false -master.peers=none \
    -volume.minFreeSpace=0 -s3 -s3.config=s3.json \
    -s3.localSocket=weed/s3.sock -filer.localSocket=weed/filer.sock";
const IDENTITIES: &str = r#"{"identities": [{"name": "bench", "actions": ["Admin", "Read", "Write", "List"],
    "credentials": [{"accessKey": "bench", "secretKey": "bench"}]}]}"#;
const PUT: &str = "curl -s -o answer -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u bench:bench \
    -H x-amz-content-sha256:UNSIGNED-PAYLOAD";
const BUCKET: &str = "http://127.0.0.1:8333/symbols";
const ELFWRIGHT: &str = "env AWS_ENDPOINT_URL=http://127.0.0.1:8333 \
    AWS_ACCESS_KEY_ID=bench AWS_SECRET_ACCESS_KEY=bench elfwright";

impl Bench {
    /// Each client takes the first 16 MiB, by when every buffer has grown to its full size.
    pub(super) fn memory_for_s3(&self) -> Result<Row> {
        let weed = Input::new("", &conda::SEAWEEDFS.install()?.join("bin/weed"))?.path;
        fs::create_dir(self.network.folder.join("weed"))?;
        fs::write(self.network.folder.join("s3.json"), IDENTITIES)?;
        let _weed = self.network.start(&format!("{weed} {WEED}"))?;
        let publish = format!(
            "until {PUT} {BUCKET} && {PUT} -f -d yes {BUCKET}/ready
             do [ $SECONDS -lt 120 ]; sleep 0.2; done
             {ELFWRIGHT} publish files/large --store s3://symbols/store > answer"
        );
        self.network.shell(&publish).run()?;
        let command =
            format!("{ELFWRIGHT} serve --store s3://symbols/store --listen 127.0.0.1:8007");
        let server = self.network.serve(&command, 8007, &self.large_query)?;
        self.download(&server, 200, "-r 0-16777215")?;
        let peak = server.peak_mebibytes()?;
        Ok([
            format!("{peak:.0} MiB"),
            String::new(),
            String::new(),
            verdict("100 MiB", peak <= 100.0),
        ])
    }
}
