# `eventgate settle`, from the job's own image, on a schedule.
locals {
  settles = var.settle_schedule == null ? 0 : 1
}

resource "google_cloud_run_v2_job" "settle" {
  count               = local.settles
  name                = "${var.name}-settle"
  location            = var.region
  deletion_protection = false

  template {
    template {
      service_account = google_service_account.worker.email
      encryption_key  = local.kms_key
      timeout         = "7200s"
      max_retries     = 1

      # BigQuery does the work.
      containers {
        image   = var.image
        command = ["eventgate"]
        args    = ["settle", "--json", "--store", "bq://${var.project}.${local.dataset}"]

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
  count    = local.settles
  name     = google_cloud_run_v2_job.settle[0].name
  location = var.region
  role     = "roles/run.invoker"
  member   = google_service_account.schedule[0].member
}

resource "google_cloud_scheduler_job" "settle" {
  count    = local.settles
  name     = "${var.name}-settle"
  schedule = var.settle_schedule

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/${google_cloud_run_v2_job.settle[0].id}:run"

    oauth_token {
      service_account_email = google_service_account.schedule[0].email
    }
  }
}

# `absent` also holds for a job that has never succeeded.
resource "google_monitoring_alert_policy" "settling" {
  count                 = local.settles
  display_name          = "${var.name}: settling is behind"
  combiner              = "OR"
  notification_channels = var.notification_channels

  conditions {
    display_name = "No settling has succeeded"
    condition_prometheus_query_language {
      query = join("", [
        "absent(sum(increase(run_googleapis_com:job_completed_execution_count{monitored_resource=\"cloud_run_job\",",
        "job_name=\"${google_cloud_run_v2_job.settle[0].name}\",result=\"succeeded\"}[${var.max_settle_delay_seconds}s])) > 0)",
      ])
      evaluation_interval = "300s"
    }
  }
}
