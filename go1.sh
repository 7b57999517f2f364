for o in 1 3; do timeout 15 python3 bug.py $o 2>&1 | tail -1 | cut -c1-200; done
