# promtool checks the example alert rules, and what /metrics serves.
conda prometheus prometheus=2.34.0
