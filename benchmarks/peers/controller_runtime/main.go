// The controller-runtime peer. A Widget's source is a ConfigMap or, in the workload pods, a Pod.
package main

import (
	"flag"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	workload := flag.String("workload", "widgets", "widgets, pods or children")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	if err := run(*workload); err != nil {
		log.Fatal(err)
	}
}

func run(workload string) error {
	scheme := runtime.NewScheme()
	addWidget(scheme)
	if err := corev1.AddToScheme(scheme); err != nil {
		return err
	}
	if err := appsv1.AddToScheme(scheme); err != nil {
		return err
	}
	config := ctrl.GetConfigOrDie()
	config.QPS = -1 // no client-side rate limit
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  scheme,
		Cache:   cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	widgets := &reconciler{Client: manager.GetClient()}
	if workload == "pods" {
		widgets.newSource = func() client.Object { return &corev1.Pod{} }
		widgets.valueOf = func(pod client.Object) string { return pod.GetLabels()["value"] }
	} else {
		widgets.newSource = func() client.Object { return &corev1.ConfigMap{} }
		widgets.valueOf = func(source client.Object) string { return source.(*corev1.ConfigMap).Data["value"] }
	}
	ctx := ctrl.SetupSignalHandler()
	setup := widgets.setup
	if workload == "children" {
		setup = (&parent{manager.GetClient()}).setup
	}
	if err := setup(ctx, manager); err != nil {
		return err
	}
	return manager.Start(ctx)
}
