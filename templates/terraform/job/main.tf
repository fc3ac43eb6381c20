# A module of its own: it needs the beta provider, and it is applied after `eventgate setup`.
terraform {
  required_providers {
    google-beta = {
      source = "hashicorp/google-beta"
    }
  }
}

resource "google_dataflow_flex_template_job" "gate" {
  provider = google-beta
  project  = var.project
  region   = var.region
  name     = "${var.name}-gate"

  container_spec_gcs_path = var.template
  service_account_email   = var.service_account
  temp_location           = "${var.work_bucket}/temp"
  staging_location        = "${var.work_bucket}/staging"
  enable_streaming_engine = true
  max_workers             = var.max_workers

  # Cancelling would lose what the job has acknowledged and not yet written.
  on_delete = "drain"

  parameters = {
    subscription = var.subscription
    store        = var.store
    contract     = var.contract
    window       = var.window
    memory       = var.memory
    shards       = var.shards
    evidence_dir = var.evidence_dir
  }
}
