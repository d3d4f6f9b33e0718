"""Teaching, forgetting, relabelling and erasing instances, and making those changes outlast later trainings."""
