# Commands that run on a schedule, from the job's own image. `health` runs only where `settle` does: on a store that is
# never settled, each check would read all history.
locals {
  settles = var.settle_schedule == null ? 0 : 1
  scheduled = {
    for command, settings in {
      settle = { flags = ["--json"], schedule = var.settle_schedule, timeout = "7200s", retries = 1 }
      health = { flags = [], schedule = var.health_schedule, timeout = "600s", retries = 0 }
    } : command => settings if var.settle_schedule != null
  }
}

resource "google_cloud_run_v2_job" "scheduled" {
  for_each            = local.scheduled
  name                = "${var.name}-${each.key}"
  location            = var.region
  deletion_protection = false

  template {
    template {
      service_account = google_service_account.worker.email
      encryption_key  = local.kms_key
      timeout         = each.value.timeout
      max_retries     = each.value.retries

      # BigQuery does the work.
      containers {
        image   = var.image
        command = ["eventgate"]
        args    = concat([each.key], each.value.flags, ["--store", "bq://${var.project}.${local.dataset}"])

        resources {
          limits = { cpu = "1", memory = "1Gi" }
        }
      }
    }
  }

  lifecycle {
    precondition {
      condition     = var.image != null
      error_message = "settle_schedule needs the variable image."
    }
  }
}

resource "google_service_account" "schedule" {
  count        = local.settles
  account_id   = "${var.name}-schedule"
  display_name = "Starts the settling and the health check of ${var.name}"
}

resource "google_cloud_run_v2_job_iam_member" "schedule" {
  for_each = local.scheduled
  name     = google_cloud_run_v2_job.scheduled[each.key].name
  location = var.region
  role     = "roles/run.invoker"
  member   = google_service_account.schedule[0].member
}

resource "google_cloud_scheduler_job" "scheduled" {
  for_each = local.scheduled
  name     = "${var.name}-${each.key}"
  schedule = each.value.schedule

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/${google_cloud_run_v2_job.scheduled[each.key].id}:run"

    oauth_token {
      service_account_email = google_service_account.schedule[0].email
    }
  }
}
