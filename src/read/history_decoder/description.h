/*
 * What is known of a recording at its start. It is a key file, and is stored in journals as such.
 * One group holds the keys below, any of which may be missing. Every other group is a section of
 * the viewer's information panel.
 */
#pragma once

#define DESCRIPTION_GROUP "recording"

#define KEY_ORIGIN "origin"         /* the monotonic time that the profile calls 0 */
#define KEY_START_TIME "start-time" /* the same moment as Unix time, in nanoseconds */
#define KEY_INTERVAL "interval"
#define KEY_SAMPLE_PERIOD "sample-period" /* the running time for each sample that was taken */
#define KEY_ALLOCATION_INTERVAL "allocation-interval"
#define KEY_SEGMENT "segment"             /* its number, if that is what is saved */
#define KEY_SEGMENT_START "segment-start" /* a monotonic time */
#define KEY_FOLLOWS_FILES "follows-files"
#define KEY_KEEPS_SECRETS "keeps-secrets"
#define KEY_ENGINE "engine"
#define KEY_BY_ROOT "by-root"
#define KEY_TIMER_CHOSEN "timer-chosen" /* perf events were not tried */
#define KEY_HOST "host"
#define KEY_RANK "rank"
#define KEY_SYSTEM "system"
#define KEY_ARCHITECTURE "architecture"
#define KEY_CPU_NAME "cpu-name"
#define KEY_PHYSICAL_CPUS "physical-cpus"
#define KEY_LOGICAL_CPUS "logical-cpus"
#define KEY_THREADS "threads" /* the patterns of the threads to keep */
