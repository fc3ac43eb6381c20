resource "google_service_account" "worker" {
  account_id   = "${var.name}-gate"
  display_name = "eventgate launcher and workers for ${var.name}"
}

locals {
  worker  = google_service_account.worker.member
  dataset = google_bigquery_dataset.store.dataset_id
  writers = merge({ worker = local.worker }, { for member in var.resolvers : member => member })

  # Every command reads the first two. `rejections` and `resolutions` hold payloads, and are in neither list.
  readable = {
    consumers = ["events", "totals"]
    run_team = [
      "store_head", "contracts", "runs", "files", "audit",
      "events", "totals", "records", "verdicts", "latest_resolutions", "open_rejections", "counts",
    ]
  }
  readers = merge(
    { for member in var.consumers : "consumers ${member}" => { member = member, names = local.readable.consumers } },
    { for member in var.run_team : "run_team ${member}" => { member = member, names = local.readable.run_team } },
  )
  people = setunion(var.consumers, var.run_team, var.evidence_readers, var.resolvers)
}

resource "google_project_iam_member" "worker" {
  for_each = toset(["roles/dataflow.worker", "roles/bigquery.jobUser", "roles/bigquery.readSessionUser"])
  project  = var.project
  role     = each.value
  member   = local.worker
}

resource "google_pubsub_subscription_iam_member" "worker" {
  for_each     = toset(["roles/pubsub.subscriber", "roles/pubsub.viewer"])
  subscription = google_pubsub_subscription.gate.name
  role         = each.value
  member       = local.worker
}

resource "google_artifact_registry_repository_iam_member" "worker" {
  repository = google_artifact_registry_repository.images.name
  role       = "roles/artifactregistry.reader"
  member     = local.worker
}

resource "google_storage_bucket_iam_member" "work" {
  bucket = google_storage_bucket.work.name
  role   = "roles/storage.objectAdmin"
  member = local.worker
}

resource "google_storage_bucket_iam_member" "evidence_writers" {
  for_each = local.writers
  bucket   = google_storage_bucket.evidence.name
  role     = "roles/storage.objectUser"
  member   = each.value
}

resource "google_storage_bucket_iam_member" "evidence_readers" {
  for_each = var.evidence_readers
  bucket   = google_storage_bucket.evidence.name
  role     = "roles/storage.objectViewer"
  member   = each.value
}

# Looking at a payload writes a row of `audit`, so its readers commit too.
resource "google_bigquery_dataset_access" "writers" {
  for_each   = merge(local.writers, { for member in var.evidence_readers : member => member })
  dataset_id = local.dataset
  role       = "WRITER"
  iam_member = each.value
}

# Lets a view read the tables for someone who may read only the view.
resource "google_bigquery_dataset_access" "views" {
  dataset_id = local.dataset

  dataset {
    target_types = ["VIEWS"]
    dataset {
      project_id = var.project
      dataset_id = local.dataset
    }
  }
}

# By name and on the project, since a grant on a view would be lost when a migration replaces it.
resource "google_project_iam_member" "readers" {
  for_each = local.readers
  project  = var.project
  role     = "roles/bigquery.dataViewer"
  member   = each.value.member

  condition {
    title = "${var.name} views"
    expression = join(" || ", [
      for name in each.value.names :
      "resource.name == \"projects/${var.project}/datasets/${local.dataset}/tables/${name}\""
    ])
  }
}

resource "google_project_iam_member" "queries" {
  for_each = {
    for pair in setproduct(local.people, ["roles/bigquery.jobUser", "roles/bigquery.readSessionUser"]) :
    join(" ", pair) => pair
  }
  project = var.project
  member  = each.value[0]
  role    = each.value[1]
}
